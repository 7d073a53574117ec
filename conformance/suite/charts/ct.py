"""chart-testing's ct.yaml, as far as it says what to install and how."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from conformance.durations import parse_duration
from conformance.errors import InputError
from conformance.files.source import shown
from conformance.suite.charts.values import parse_set
from conformance.suite.git import top_of
from conformance.suite.steps.chart_files import read_settings

# chart-testing itself looks in the first two. Workflows often name one in the third.
_PLACES = [f"{folder}/ct.{ending}" for folder in (".", ".ct", ".github") for ending in ("yaml", "yml")]
_FLAG = re.compile(r"(--?[a-z][\w-]*)(?:(?:=|\s+)(?!-)(\S+))?")


class _File(msgspec.Struct, rename="kebab"):
    charts: list[str] | str = []
    chart_dirs: list[str] | str = []
    excluded_charts: list[str] | str = []
    exclude_deprecated: bool = False
    chart_repos: list[str] | str = []
    helm_extra_args: str = ""
    helm_extra_set_args: str = ""
    release_name: str = ""
    upgrade: bool = False
    remote: str = "origin"
    target_branch: str = "main"
    namespace: str = ""
    helm_repo_extra_args: list[str] | str = []


@dataclass
class CtConfig:
    file: Path | None = None
    # The folder in which `ct` would run, and the charts or folders of charts that it would look at.
    base: Path | None = None
    folders: list[Path] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    exclude_deprecated: bool = False
    repositories: dict[str, str] = field(default_factory=dict)
    values: list[Path] = field(default_factory=list)
    overrides: dict[str, object] = field(default_factory=dict)
    timeout: str = ""
    release: str = ""
    # The branch to test upgrades from, if any.
    upgrade_from: str = ""
    # The settings that would change what `ct install` does, and have no effect here.
    unused: list[str] = field(default_factory=list)


def find_config(folder: Path) -> CtConfig:
    """The nearest, from the folder up to the top of its repository, or else up to the working folder."""
    top = top_of(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)
    for base in (one for one in (folder, *folder.parents) if one.is_relative_to(top)):
        for file in (base / place for place in _PLACES if (base / place).is_file()):
            return read_config(file, base)
    return CtConfig()


def read_config(file: Path, base: Path) -> CtConfig:
    given = read_settings(file, _File)
    config = CtConfig(
        file,
        base,
        folders=[(base / one).resolve() for one in _items(given.charts) or _items(given.chart_dirs)],
        excluded=_items(given.excluded_charts),
        exclude_deprecated=given.exclude_deprecated,
        repositories=dict(text.partition("=")[::2] for text in _items(given.chart_repos)),
        release=given.release_name,
        upgrade_from=f"{given.remote}/{given.target_branch}" if given.upgrade else "",
    )
    others = {"namespace": given.namespace, "helm-repo-extra-args": given.helm_repo_extra_args}
    config.unused = [key for key, value in others.items() if value]
    try:
        for flag, value in _FLAG.findall(f"{given.helm_extra_args} {given.helm_extra_set_args}"):
            _take_flag(config, base, flag, value)
    except (InputError, ValueError) as error:
        raise InputError(f"{shown(file)}: {error}") from None
    return config


def _take_flag(config: CtConfig, base: Path, flag: str, value: str) -> None:
    if flag in ("--set", "--set-string"):
        config.overrides |= parse_set([value], as_text=flag == "--set-string")
    elif flag in ("--values", "-f"):
        config.values += (base / name for name in value.split(","))
        for file in (file for file in config.values if not file.is_file()):
            raise InputError(f"There is no values file {shown(file)}. Check the path.")
    elif flag == "--timeout":
        parse_duration(value)
        config.timeout = value
    elif flag not in ("--debug", "--wait"):
        config.unused.append(flag)


def _items(value: list[str] | str) -> list[str]:
    return list(filter(None, map(str.strip, value.split(",") if isinstance(value, str) else value)))
