"""Finds the charts under some folders, and which of them have changed."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from conformance.errors import InputError
from conformance.files.source import shown
from conformance.suite.charts.ct import CtConfig, find_config
from conformance.suite.git import Repository, top_of
from conformance.suite.steps.chart_files import CHART_FILE, ChartFile, read_chart, with_local_dependencies

_VALUES_ENDING = "-values.yaml"
Note = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Chart:
    # What its tests' ids begin with.
    name: str
    folder: Path
    file: ChartFile
    config: CtConfig


def values_files(folder: Path) -> dict[str, list[Path]]:
    """By the name that each has in a test's id."""
    files = sorted(file for file in (folder / "ci").glob(f"*{_VALUES_ENDING}") if file.is_file())
    return {file.name.removesuffix(_VALUES_ENDING): [file] for file in files} or {"default": []}


def _chart_folders(root: Path) -> Iterator[Path]:
    """A subchart is tested with its parent. A library may hold charts that try it out."""
    for name, subfolders, files in os.walk(root):
        subfolders[:] = sorted(one for one in subfolders if not one.startswith(".") and one != "node_modules")
        if CHART_FILE in files:
            yield Path(name)
            subfolders[:] = [one for one in subfolders if one != "charts" and _is_library(Path(name))]


def has_charts(root: Path) -> bool:
    return not all(map(_is_library, _chart_folders(root)))


def _is_library(folder: Path) -> bool:
    """A chart that cannot be read may be among those that ct.yaml excludes."""
    try:
        return read_chart(folder).type == "library"
    except InputError:
        return False


def find_charts(paths: Sequence[Path], config: CtConfig | None, note: Note) -> list[Chart]:
    """Those that can be installed. Without a `config`, each path has the ct.yaml that is nearest to it."""
    found: dict[Path, Chart] = {}
    roots = [(path.parent if path.name == CHART_FILE else path).resolve() for path in paths]
    for root in roots:
        own = config or find_config(root)
        if own.file:
            unused = f" These have no effect here: {', '.join(own.unused)}." if own.unused else ""
            note(f"Using {shown(own.file)}.{unused}")
        for folder in (one for place in _places(root, own) for one in _chart_folders(place)):
            if why := _why_left_out(folder, own, is_named=folder == root):
                note(f"Leaving out {shown(folder)}: {why}.")
            else:
                file = read_chart(folder)
                found[folder] = Chart(file.name, folder, file, own)
    if not found:
        raise InputError(
            f"There is no chart to install in {', '.join(map(shown, roots))}."
            f" Name a folder that holds a {CHART_FILE}, at any depth."
        )
    counts = Counter(chart.name for chart in found.values())
    return [one if counts[one.name] == 1 else replace(one, name=shown(one.folder)) for one in found.values()]


def _places(root: Path, config: CtConfig) -> list[Path]:
    if root != config.base or not config.folders:
        return [root]
    for folder in (folder for folder in config.folders if not folder.is_dir()):
        raise InputError(f"{shown(config.file or root)}: There is no folder {shown(folder)}. Check the path.")
    return config.folders


def _why_left_out(folder: Path, config: CtConfig, is_named: bool) -> str:
    if folder.name in config.excluded and not is_named:
        return "it is among the excluded-charts"
    file = read_chart(folder)
    if file.deprecated and config.exclude_deprecated and not is_named:
        return "it is deprecated"
    return "a library cannot be installed" if file.type == "library" else ""


def changed(charts: Sequence[Chart], ref: str, values: Sequence[Path]) -> list[Chart]:
    """A chart changes with the charts that it names by file://, and with the files that it is given."""
    changes_in = cache(lambda top: Repository(top).changed_since(ref))

    def has_changed(chart: Chart) -> bool:
        folders = with_local_dependencies(chart.folder)
        links = (path for folder in folders for path in folder.rglob("*") if path.is_symlink())
        sources = [path.resolve() for path in (*folders, *links, *chart.config.values, *values)]
        changes = changes_in(top_of(chart.folder) or chart.folder)
        return any(file.is_relative_to(source) for file in changes for source in sources)

    return list(filter(has_changed, charts))
