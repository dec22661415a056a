"""Published hashes, and MNIST as people leave it on disk."""

import gzip
import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from gradframe_nb.studies.cmnist import Digits
from gradframe_nb.tables import downloads

LABELS = "t10k-labels-idx1-ubyte.gz"


@pytest.mark.parametrize("zipped", [True, False])
def test_mnist_reads_the_same_zipped_or_not(tmp_path, monkeypatch, zipped):
    digits = (np.arange(10_000) % 10).astype(np.uint8)
    files = {
        "t10k-images-idx3-ubyte.gz": bytes(16) + digits.repeat(784).tobytes(),
        LABELS: bytes(8) + digits.tobytes(),
    }
    for name, data in files.items():
        path = tmp_path / (name if zipped else name.removesuffix(".gz"))
        path.write_bytes(gzip.compress(data, 1) if zipped else data)
    monkeypatch.setenv("GRADFRAME_DATA", str(tmp_path))
    data = Digits.load("paper")
    assert data.digits[13] == 3 and data.images[13, 5, 5] == pytest.approx(3 / 255)


def test_a_download_must_match_its_published_hash(tmp_path, monkeypatch):
    assert downloads.FILES[LABELS].known_hash
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    file = replace(
        downloads.FILES[LABELS],
        url=f"http://127.0.0.1:{server.server_port}/served",
        known_hash=f"md5:{hashlib.md5(b'right').hexdigest()}",
    )
    monkeypatch.setitem(downloads.FILES, LABELS, file)
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("GRADFRAME_DATA", "GRADFRAME_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    try:
        (tmp_path / "served").write_bytes(b"wrong")
        with pytest.raises(FileNotFoundError, match="published hash"):
            downloads.locate(LABELS)
        (tmp_path / "served").write_bytes(b"right")
        assert downloads.locate(LABELS).read_bytes() == b"right"
    finally:
        server.shutdown()
        server.server_close()
