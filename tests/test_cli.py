import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from gradframe_nb import DGClassifier, Recipe, load_model
from gradframe_nb.practice.cli import main

HOSTILE = r"<script>alert(1)</script> $\oops{ $"


@pytest.fixture
def gradframe(capsys, tmp_path, monkeypatch, quick):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Recipe, "named", lambda _: replace(quick, members=1))

    def call(*arguments):
        return main(list(arguments)), *capsys.readouterr()

    return call


def test_run_then_predict(gradframe, customers, tmp_path):
    table = customers.rename(columns={"spend": HOSTILE}).replace({"west": "=cmd()"})
    table = table.assign(
        id=[f"+{k}x" for k in range(360)],
        status=table.churn.map({"Yes": "closed", "No": "open"}),
    )
    table.loc[:2, "churn"] = [None, "YES", "no "]
    table.to_csv("t.csv", sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    status, out, err = gradframe(
        "run",
        "t.csv",
        "--label",
        "Churn",
        "--by",
        "region",
        "--target",
        "=cmd()",
        "--out",
        "a/b",
        "--drop",
        "joined",
    )
    assert status == 0 and "Left out 1 rows that have no 'churn'" in out
    assert (
        "'id' looks like an identifier" in err
        and "'status' gives the label away" in err
    )
    page = (tmp_path / "a/b/report.html").read_text(encoding="utf-8")
    assert (
        "<script" not in page
        and "http" not in page.split("<img")[0]
        and page.index("Verdict") < page.index("<img")
    )
    assert set(pd.read_csv("a/b/scores.csv")["domain"]) == {"'=cmd()"}

    status, out, _ = gradframe(
        "predict", "a/b/model.gradframe", "t.csv", "--keep", "id"
    )
    scores = pd.read_csv(io.StringIO(out))
    model = load_model("a/b/model.gradframe")
    assert (
        status == 0
        and list(scores["id"]) == ["'" + name for name in table["id"]]
        and "joined" not in model.feature_names_in_
    )
    assert np.allclose(
        scores["probability_yes"], model.predict_proba(table)[:, 1], atol=1e-6
    )


def test_a_number_by_date(gradframe, customers):
    customers.to_parquet("t.parquet")
    assert (
        gradframe(
            "run", "t.parquet", "--label", "spend", "--by", "joined", "--out", "out"
        )[0]
        == 0
    )
    predicted = pd.read_csv(
        io.StringIO(gradframe("predict", "out/model.gradframe", "t.parquet")[1])
    )["prediction"]
    assert predicted.corr(customers["spend"]) > 0.5


def test_the_hotel_files_leak_is_named(needs):
    from gradframe_nb import make_task
    from gradframe_nb.practice.report import suspect_columns

    table = pd.read_csv(needs("hotel_bookings.csv.gz"))[::10]
    (warning,) = suspect_columns(make_task(table, "is_canceled", "arrival_date_year"))
    assert "'reservation_status' gives the label away" in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run no.csv --label churn --by joined --out o", "no file no.csv"),
        ("run t.csv --label churn --by joind --out o", "Did you mean 'joined'"),
        (
            "run t.csv --label churn --by joined --out o --drop plna",
            "Did you mean 'plan'",
        ),
        ("run t.csv --label churn --by joined --out t.csv", "t.csv"),
        ("run t.csv --label churn --by joined --out o --device tpu", "device must be"),
        (
            "run t.csv --label churn --by joined --out o --encoding klingon",
            "unknown encoding",
        ),
        (
            "run t.csv --label churn --by region --out o --target north,west",
            "only one source group",
        ),
        ("run t.csv --lable churn", "--label"),
        ("predict t.csv t.csv", "not a gradframe model"),
        ("fit", "No such command"),
    ],
)
def test_a_mistake_is_one_line(gradframe, customers, arguments, message):
    customers.to_csv("t.csv", index=False)
    status, out, err = gradframe(*arguments.split())
    assert status != 0 and out == "" and err.count("\n") == 1 and message in err


def test_help_loads_no_numerical_library():
    code = "import sys; from gradframe_nb.practice.cli import main; main(['--help']); assert not {'torch', 'numpy'} & set(sys.modules)"
    assert (
        "predict"
        in subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
    )


KEPT = ["9007199254740995", "9007199254740997", "", "1", "Ab1X", "ab1x", "12E3", "007"]
KEPT += ["1.50", "null", "-5", "31/01/2024", "a  b"]


@pytest.fixture
def saved(gradframe, customers, quick):
    X = customers[["spend", "plan"]]
    DGClassifier(recipe=quick).fit(X, customers["churn"], customers["region"]).save("m")
    return customers


@pytest.mark.parametrize("ids", [KEPT, KEPT[:4], KEPT[2:4], KEPT[4:6], KEPT[6:7]])
def test_kept_cells_come_out_as_they_were_typed(gradframe, saved, ids):
    saved[: len(ids)].assign(id=ids).to_csv("t.csv", index=False)
    _, out, _ = gradframe("predict", "m", "t.csv", "--keep", "id")
    assert [line.split(",")[0] for line in out.splitlines()[1:]] == ids


def test_long_numbers_in_a_parquet_file_keep_their_digits(gradframe, saved):
    table = pa.Table.from_pandas(saved[:2]).replace_schema_metadata()
    parquet.write_table(table.append_column("id", [[2**53 + 3, None]]), "t.parquet")
    out = gradframe("predict", "m", "t.parquet", "--keep", "id")[1]
    assert [line.split(",")[0] for line in out.splitlines()] == ["id", KEPT[0], ""]
