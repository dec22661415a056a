import io
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from gradframe_nb import load_task, make_task
from gradframe_nb.tables import downloads


@pytest.mark.parametrize(
    ("name", "file", "rows", "domains"),
    [
        ("cdnow_time", "CDNOW_master.txt", (15_381, 8_189), (4, 4)),
        ("hotel_time", "hotel_bookings.csv.gz", (49_157, 32_829), (4, 6)),
        ("hotel_space", "hotel_bookings.csv.gz", (35_310, 65_245), (5, 5)),
        ("bank_time", "bank-full.csv.gz", (40_394, 4_817), (4, 3)),
        ("cell2cell_space", "cell2celltrain.csv.gz", (16_575, 9_828), (5, 5)),
        ("bike_time", "bike_hour.csv.gz", (8_645, 8_734), (4, 4)),
    ],
)
def test_public_tasks(needs, name, file, rows, domains):
    needs(file)
    task = load_task(name)
    assert (len(task.source.X), len(task.target.X)) == rows
    assert (task.source.groups.nunique(), task.target.groups.nunique()) == domains
    assert not {
        "reservation_status",
        "duration",
        "casual",
        "CustomerID",
        "country",
    } & set(task.source.X)
    assert (task.kind == "regression") == (name == "bike_time")


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """An empty cache, and a server of our own that stands in for the bike file's publisher."""
    (site := tmp_path / "site").mkdir()
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    file = replace(
        downloads.FILES["bike_hour.csv.gz"],
        rows=8,
        url=f"http://127.0.0.1:{server.server_port}/bike.zip",
    )
    monkeypatch.setitem(downloads.FILES, "bike_hour.csv.gz", file)
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("GRADFRAME_DATA", "GRADFRAME_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    yield site / "bike.zip"
    server.shutdown()
    server.server_close()


def bike_zip(rows):
    days = pd.date_range("2011", periods=rows, freq="QS")
    archive = io.BytesIO()
    table = pd.DataFrame(
        {
            "dteday": days,
            "cnt": range(rows),
            "casual": 0,
            "registered": 0,
            "instant": 0,
            "yr": 0,
            "hr": 1,
        }
    )
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("hour.csv", table.to_csv(index=False))
    return archive.getvalue()


def test_a_file_is_downloaded_once(publisher):
    publisher.write_bytes(bike_zip(8))
    assert list(load_task("bike_time").target.y) == [4, 5, 6, 7]
    publisher.unlink()
    assert list(load_task("bike_time").target.y) == [4, 5, 6, 7]


@pytest.mark.parametrize("served", [None, b"<html>moved</html>"])
def test_a_failed_download_says_which_file_to_put_where(publisher, served):
    if served:
        publisher.write_bytes(served)
    with pytest.raises(
        FileNotFoundError, match=r"Put bike_hour.csv.gz .* in .*cache.*GRADFRAME_DATA"
    ):
        load_task("bike_time")
    publisher.write_bytes(bike_zip(8))
    assert len(load_task("bike_time").source.X) == 4


def test_a_wrong_file_is_refused(publisher):
    publisher.write_bytes(bike_zip(7))
    with pytest.raises(ValueError, match="should have 8 rows"):
        load_task("bike_time")


def test_every_row_is_used_or_counted(customers):
    customers.loc[:4, "joined"] = pd.NaT
    customers.loc[3:20, "churn"] = None
    task = make_task(customers.set_axis([0] * 360), "Churn", "joined", gap=90)
    counted = sum(int(note.split()[2]) for note in task.notes)
    assert (
        len(task.notes) == 3
        and len(task.source.X) + len(task.target.X) + counted == 360
    )
    assert (
        list(task.target.groups.cat.categories) == ["2023Q3", "2023Q4"]
        and task.source.y.notna().all()
    )


def test_dates_as_text_periods_or_with_a_zone_give_the_same_task(customers):
    joined = customers["joined"]
    for column in (
        joined.astype(str),
        joined.dt.date,
        joined.dt.to_period("D"),
        joined.dt.tz_localize("Asia/Tokyo"),
    ):
        assert make_task(
            customers.assign(joined=column), "churn", "joined"
        ).source.groups.equals(make_task(customers, "churn", "joined").source.groups)


def test_years_keep_their_values_and_small_regions_merge(customers):
    assert set(
        make_task(
            customers.assign(year=customers.joined.dt.year), "churn", "year", 2023
        ).target.groups
    ) == {"2023"}
    customers.loc[:3, "region"] = list("abcd")
    assert set(make_task(customers, "churn", "region", "west").source.groups) == {
        "north",
        "south",
        "(other)",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "regoin"}, "Did you mean 'region'"),
        ({"by": "region", "target": ["nort"]}, "Did you mean 'north'"),
        ({"by": "region", "target": ["north", "south", "west"]}, "both need rows"),
        ({"by": "region", "gap": 30}, "holds no dates"),
        ({"by": "id"}, "'id' gives 360 groups"),
        ({"by": "joined", "domains": 40}, "between 1 and 6"),
        ({"by": "joined", "period": "fortnight"}, "period must be"),
        ({"by": "churn"}, "both the label"),
    ],
)
def test_mistakes_are_named(customers, options, message):
    with pytest.raises(ValueError, match=message):
        make_task(
            customers.assign(id=np.char.add("c", np.arange(360).astype(str))),
            "churn",
            **options,
        )
