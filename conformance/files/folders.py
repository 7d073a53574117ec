"""Finds a user's files in a folder."""

from pathlib import Path


def files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """At any depth, in a fixed order, and not in hidden folders such as .git."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.name.lower().endswith(endings)
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not file.is_dir()
    ]
