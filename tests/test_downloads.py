"""Downloads, from a local server in the publisher's place, and MNIST as people leave it."""

import gzip
import hashlib
import io
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from gradframe_nb.studies.cmnist import Digits
from gradframe_nb.studies.monitoring import purchase_log
from gradframe_nb.tables import downloads

LABELS, RETAIL = "t10k-labels-idx1-ubyte.gz", "online_retail.csv.gz"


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


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves some bytes as one of the public files, to a user with an empty cache."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setattr(downloads, "find_spec", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("GRADFRAME_DATA", "GRADFRAME_OFFLINE"):
        monkeypatch.delenv(name, raising=False)

    def serve(name, content, **changes):
        file = downloads.FILES[name]
        served = tmp_path / file.url.rpartition("/")[2]
        served.write_bytes(content)
        if file.member:
            with ZipFile(served, "w") as archive:
                archive.writestr(file.member, content)
        url = f"http://127.0.0.1:{server.server_port}/{served.name}"
        monkeypatch.setitem(downloads.FILES, name, replace(file, url=url, **changes))
        return served

    yield serve
    server.shutdown()
    server.server_close()


def test_a_download_must_match_its_published_hash(publish):
    assert downloads.FILES[LABELS].known_hash
    served = publish(
        LABELS, b"wrong", known_hash=f"md5:{hashlib.md5(b'right').hexdigest()}"
    )
    with pytest.raises(FileNotFoundError, match="published hash"):
        downloads.locate(LABELS)
    served.write_bytes(b"right")
    assert downloads.locate(LABELS).read_bytes() == b"right"


@pytest.mark.parametrize(
    "name",
    [name for name, file in downloads.FILES.items() if file.url and name != RETAIL],
)
def test_a_file_is_downloaded_once(publish, name):
    served = publish(name, b"a,b", known_hash=None)
    assert downloads.locate(name).read_bytes() == b"a,b"
    served.unlink()
    assert downloads.locate(name).read_bytes() == b"a,b"


@pytest.fixture
def retail(publish):
    invoices = {
        "CustomerID": [17850, None, 13047],
        "InvoiceDate": pd.to_datetime(["2010-12-01 08:26"] * 2 + ["2011-02-03 00:00"]),
        "Quantity": [6, 1, -2],
        "UnitPrice": [2.55, 1, 4],
    }
    pd.DataFrame(invoices).to_excel(workbook := io.BytesIO(), index=False)
    return publish(RETAIL, workbook.getvalue(), rows=3)


def test_the_workbook_is_converted_once_with_progress(retail, monkeypatch, capsys):
    monkeypatch.setattr(downloads, "tqdm", partial(downloads.tqdm, disable=False))
    log = purchase_log()
    assert log["amount"].tolist() == [15.3, -8]
    assert log["date"].dt.strftime("%F").tolist() == ["2010-12-01", "2011-02-03"]
    assert "Converting Online Retail.xlsx, once: 100%" in capsys.readouterr().err
    retail.unlink()
    monkeypatch.delattr("openpyxl.load_workbook")
    pd.testing.assert_frame_equal(purchase_log(), log)


def test_an_interrupted_conversion_starts_again(retail, monkeypatch):
    def interrupted(lines, *_, **__):
        yield next(lines)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(downloads, "tqdm", interrupted)
        downloads.locate(RETAIL)
    assert len(pd.read_csv(downloads.locate(RETAIL))) == 3
