from pathlib import Path

import pytest

from gradframe_nb.practice.folders import write_together


@pytest.mark.parametrize("moves", range(5))
def test_an_interruption_at_any_move_leaves_the_old_files(tmp_path, monkeypatch, moves):
    write_together(tmp_path, {"report": b"old", "model": b"old"})
    replace, left = Path.replace, iter(range(moves))

    def interrupted(self, target):
        replace(self, target)
        if next(left, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_together(tmp_path, dict.fromkeys(["report", "scores", "model"], b"new"))
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert files == {"report": b"old", "model": b"old"}
