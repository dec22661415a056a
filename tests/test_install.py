"""Installs outside the checkout, beside Colab's versions of the scientific libraries, without nbdev or any data."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
COLAB = [
    "numpy==2.1.3",
    "pandas==2.2.3",
    "scikit-learn==1.6.1",
    "scipy==1.16.3",
    "matplotlib==3.10.0",
    "duckdb==1.3.2",
]


def run(folder, *command):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GRADFRAME_DATA", "PYTHONPATH", "MPLBACKEND")
    }
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment | {"XDG_CACHE_HOME": str(folder / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """A folder with a fresh environment, and a clone that the set-up cell of a notebook has installed from."""
    folder = tmp_path_factory.mktemp("colab")
    torch = next(
        line
        for line in (ROOT / "constraints.txt").read_text().split()
        if line.startswith("torch==")
    )
    run(folder, sys.executable, "-m", "venv", "env")
    run(folder, "env/bin/pip", "install", "-q", torch, *COLAB, "ipykernel", "nbclient")
    run(folder, "git", "clone", "-q", ROOT, "clone")
    (folder / "nbs").mkdir()
    for path in folder.glob("clone/nbs/[0-9]*.ipynb"):
        (folder / "nbs" / path.name).write_text(
            path.read_text(encoding="utf-8").replace(
                "/content/gradframe", str(folder / "clone")
            ),
            encoding="utf-8",
        )
    shutil.copy(ROOT / "tools/execute.py", folder)
    if "/content/gradframe" not in (ROOT / "nbs/01_setup.ipynb").read_text(
        encoding="utf-8"
    ):  # test this copy, not the published one
        run(folder, "env/bin/pip", "install", "-q", "./clone[course]")
    run(folder, "env/bin/python", "execute.py", "nbs/01_setup.ipynb")
    return folder


def test_the_set_up_cell_upgrades_nothing_and_brings_no_nbdev(colab):
    installed = run(colab, "env/bin/pip", "list", "--format=freeze").split()
    assert set(COLAB) <= set(installed) and not any(
        line.startswith("nbdev") for line in installed
    )


def test_every_notebook_runs_on_its_own(colab):
    def outputs(path):
        run(colab, "env/bin/python", "execute.py", path)
        return path.stem, path.read_text(encoding="utf-8")

    with ThreadPoolExecutor(2) as pool:
        executed = dict(pool.map(outputs, sorted(colab.glob("nbs/*.ipynb"))))
    assert (
        "can't be had here" in executed["56_spatial"]
        and "image/png" in executed["56_spatial"]
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_command_runs(colab, customers, source):
    if source == "wheel":
        run(colab, sys.executable, "-m", "build", "--outdir", "dist", "clone")
    package = (
        next(colab.glob("dist/*.whl"))
        if source == "wheel"
        else f"git+file://{colab / 'clone'}"
    )
    run(
        colab, "env/bin/pip", "install", "-q", "--force-reinstall", "--no-deps", package
    )
    customers.to_csv(colab / "customers.csv", sep=";", decimal=",", index=False)
    run(
        colab,
        "env/bin/gradframe",
        "run",
        "customers.csv",
        "--label",
        "churn",
        "--by",
        "joined",
        "--out",
        source,
    )
    assert (
        len(
            run(
                colab,
                "env/bin/gradframe",
                "predict",
                f"{source}/model.gradframe",
                "customers.csv",
            ).splitlines()
        )
        == 361
    )
    assert (
        len(
            run(
                colab,
                "env/bin/gradframe",
                "predict",
                ROOT / "tests/fixtures/format1.gradframe",
                ROOT / "tests/fixtures/format1.csv",
            ).splitlines()
        )
        == 21
    )
