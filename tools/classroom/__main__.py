"""`python -m tools.classroom [--out FOLDER] [--seed PHRASE]`."""

from pathlib import Path

import typer

from tools.classroom.folder import build


def main(out: Path = Path("_classroom"), seed: str = "") -> None:
    build(out, seed)
    print(f"Built {out}. Start with {out / 'README.md'}.")


typer.run(main)
