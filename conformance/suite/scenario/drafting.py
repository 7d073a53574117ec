"""Drafts a first scenario for each chart or overlay of a project, or for its manifests, and a workflow."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2

from conformance.classifier.model.workloads import pod_specs
from conformance.errors import InputError
from conformance.files.documents import files_in, load_manifests

_FOLDER = "pending-scenarios"
_WORKFLOW = Path(".github/workflows/pending-conformance.yaml")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")
# No cluster is at hand to say which kinds have no namespace.
_CLUSTER_SCOPED = re.compile(
    rb"(?m)^kind: *\W?(Cluster\w+|CustomResourceDefinition|Namespace|PersistentVolume|APIService|CSIDriver"
    rb"|\w+WebhookConfiguration|ValidatingAdmission\w+|(Storage|Priority|Ingress|Runtime|Gateway)Class)\b"
)


class Subject(NamedTuple):
    name: str
    step: str
    value: object
    files: list[Path]


def draft(project: Path) -> dict[Path, str]:
    """The text of each file. Charts are preferred to overlays, and those to plain manifests."""
    folder = project / _FOLDER
    files = [file for file in files_in(project, (".yaml", ".yml")) if "node_modules" not in file.parts]
    finders = (_charts, _overlays, _manifests)
    subjects = next(filter(None, (list(find(files, folder)) for find in finders)), None)
    if not subjects:
        raise InputError(
            f"{project} holds no Chart.yaml, no kustomization.yaml and no manifest of a workload."
            " Name the folder that does."
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("conformance.suite.scenario"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    drafts: dict[Path, str] = {}
    for subject in subjects:
        stem = _plain(subject.name)
        names = (folder / f"{stem}{f'-{n}' * (n > 1)}.yaml" for n in range(1, len(subjects) + 1))
        cluster_wide = any(_CLUSTER_SCOPED.search(file.read_bytes()) for file in subject.files)
        text = templates.get_template("scenario.yaml.jinja").render(
            subject._asdict(), cluster_wide=cluster_wide
        )
        drafts[next(name for name in names if name not in drafts)] = text
    # GitHub looks for workflows at the top of a repository alone.
    top = next((one for one in (project, *project.parents) if (one / ".git").exists()), project)
    place = shlex.quote(_relative(folder, top))
    return drafts | {top / _WORKFLOW: templates.get_template("workflow.yaml.jinja").render(folder=place)}


def _charts(files: list[Path], folder: Path) -> Iterator[Subject]:
    """Neither a subchart nor a library can be installed by itself."""
    charts = [file.parent for file in files if file.name == "Chart.yaml"]
    for chart in charts:
        is_library = re.search(rb"(?m)^type: *\W?library", (chart / "Chart.yaml").read_bytes())
        if not is_library and not any(other in chart.parents for other in charts):
            value = {"chart": _relative(chart, folder), "release": _plain(chart.name)}
            yield Subject(chart.name, "helm", value, _under([chart], files))


def _overlays(files: list[Path], folder: Path) -> Iterator[Subject]:
    """Those that no other kustomization builds on."""
    words = {
        file.parent: re.findall(r"[\w./-]+", file.read_text(errors="replace"))
        for file in files
        if file.name in _KUSTOMIZATIONS
    }
    uses = {one: {Path(os.path.normpath(one / word)) for word in words[one]} - {one} for one in words}
    for overlay in (one for one in uses if not any(one in used for used in uses.values())):
        bases = [overlay, *(one for one in uses if one in uses[overlay])]
        yield Subject(overlay.name, "kustomize", _relative(overlay, folder), _under(bases, files))


def _manifests(files: list[Path], folder: Path) -> Iterator[Subject]:
    found = {}
    for file in files:
        with suppress(InputError):
            objects = load_manifests(file)
            if objects and all(
                isinstance(one, dict) and {"apiVersion", "kind"} <= one.keys() for one in objects
            ):
                found[file] = any(pod_specs(objects))
    if any(found.values()):
        # What a pod refers to is there before it.
        ordered = sorted(found, key=found.__getitem__)
        yield Subject(folder.parent.name, "apply", [_relative(file, folder) for file in ordered], ordered)


def _under(folders: Iterable[Path], files: list[Path]) -> list[Path]:
    return [file for folder in folders for file in files if folder in file.parents]


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def _plain(name: str) -> str:
    """It suits both a file and a release."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "app"
