"""A scenario, once it is loaded."""

from dataclasses import dataclass
from pathlib import Path

from conformance.classifier.model.causes import Cause
from conformance.files.source import shown
from conformance.suite.scenario.format import Each
from conformance.suite.scenario.migration import Unfilled
from conformance.suite.settings import Addon
from conformance.suite.steps.base import Need, Step, created_by
from conformance.suite.steps.check_nodes import CheckNodes
from conformance.suite.steps.expect import Expect
from conformance.suite.steps.rehearsal import Rehearse

# The tag of the scenarios that ask about the cluster, and not about the classifier.
PLATFORM = "platform"


@dataclass(frozen=True)
class Scenario:
    path: Path
    title: str = ""
    tags: tuple[str, ...] = ()
    # What it declares, and what its steps imply.
    needs: frozenset[Need] = frozenset()
    least_version: tuple[int, int] | None = None
    # Each with its line.
    steps: tuple[tuple[int, Step], ...] = ()
    # Its combination of the file's matrix, as in [replicas=3].
    variant: str = ""
    # What runs once before the scenarios of its folder.
    setup: "Scenario | None" = None
    # The profile's pool that it runs in.
    pool: str | None = None
    # Which of --repeat's runs it is, from 1.
    repeat: int = 1
    # What it runs once for each of, and which of those this run is for.
    for_each: Each | None = None
    subject: str | int = ""
    # Why it is unsupported, where that is known before the run.
    obstacle: str = ""
    unfilled: tuple[Unfilled, ...] = ()
    # The `id` in its file, if it has one.
    given_id: str = ""
    # For one that a command has made: what to call each step, in place of its line.
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.given_id or self.path.stem

    @property
    def id(self) -> str:
        return self.base_id + (f"[{self.pool}]" if self.pool else "")

    @property
    def base_id(self) -> str:
        """What it has in common with its runs in other pools."""
        return self.name + self.variant

    @property
    def test_id(self) -> str:
        return self.id + (f"#{self.repeat}" if self.repeat > 1 else "")

    @property
    def names(self) -> set[str]:
        """What a waiver may call it: in this pool or any, and in this variant or any."""
        name = self.name
        return {self.id, self.base_id, name, f"{name}[{self.pool}]" if self.pool else name}

    @property
    def runs_alone(self) -> bool:
        return Need.NODE_TO_ITSELF in self.needs

    @property
    def checks_nodes(self) -> bool:
        return any(isinstance(step, CheckNodes) for _, step in self.steps)

    @property
    def nodes(self) -> int:
        return 2 if Need.TWO_NODES in self.needs else 1

    @property
    def addons(self) -> set[Addon]:
        steps = [step for _, step in self.steps]
        # A default class would take its claims away from the volume or class that it made for them.
        has_own = any(one["kind"] in ("PersistentVolume", "StorageClass") for one in created_by(steps))
        return ({Addon.STORAGE} if self.for_each is Each.STORAGE_CLASS else set()) | {
            addon
            for step in steps
            for addon in step.addons()
            if not (addon is Addon.STORAGE and has_own and step.creates())
        }

    @property
    def requirements(self) -> list[str]:
        version = ["kubernetes>={}.{}".format(*self.least_version)] if self.least_version else []
        return [*sorted(need.value for need in self.needs), *version]

    @property
    def expectations(self) -> list[Expect]:
        return [step for _, step in self.steps if isinstance(step, Expect)]

    def mentions(self, text: str) -> bool:
        return any(text in str(step.fields()) for _, step in self.steps)

    def proves(self, cause: Cause) -> bool:
        """It does where an `expect` or a rehearsal's finding names both the code and the cause."""
        rehearsed = (one for _, step in self.steps if isinstance(step, Rehearse) for one in step.findings)
        named = {(one.code, one.cause) for one in self.expectations}
        return (cause.code, cause.name) in named | {(one.code, one.cause) for one in rehearsed}

    def location(self, line: int) -> str:
        return f"{self.id}, {self.label(line)}" if self.labels else f"{shown(self.path)}:{line}"

    def label(self, line: int) -> str:
        labels = dict(zip((number for number, _ in self.steps), self.labels, strict=False))
        return labels.get(line, f"line {line}")
