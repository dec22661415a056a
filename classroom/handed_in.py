"""Finds what students handed in."""

from pathlib import Path


def handed_in(folder: Path) -> dict[str, Path]:
    """Every file under `folder`, by its path, without what archivers and editors leave."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    return {
        name.as_posix(): folder / name
        for name in names
        if (folder / name).is_file()
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
    }
