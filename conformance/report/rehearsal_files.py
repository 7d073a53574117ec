"""A rehearsal's plan as files for a change ticket."""

import json
from pathlib import Path

import msgspec

from conformance.classifier.simulate.rehearsal.plan import Rehearsal
from conformance.report.files import render, write_files
from conformance.report.rehearsal import Plan


def write_rehearsal(rehearsal: Rehearsal, folder: Path) -> None:
    plan = Plan(rehearsal)
    texts = {
        name: render(name, rehearsal=rehearsal, plan=plan) for name in ("rehearsal.md", "rehearsal.html")
    }
    write_files(
        texts | {"rehearsal.json": json.dumps(msgspec.to_builtins(rehearsal), indent=2) + "\n"}, folder
    )
