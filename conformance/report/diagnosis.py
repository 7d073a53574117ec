"""A diagnosis as one calm screen, or as JSON or YAML."""

import json
from collections import Counter

import msgspec
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from conformance.classifier import Diagnosis, Finding, Verdict
from conformance.layout import first_few
from conformance.printable import printable

_STYLES = {
    Verdict.STUCK: "bold red",
    Verdict.UNKNOWN: "bold yellow",
    Verdict.WAIT: "bold cyan",
    Verdict.OK: "bold green",
}
_MOST_GROUPS = 4
_INDENT = 9


def as_data(diagnosis: Diagnosis, form: str) -> str:
    """Both forms escape everything but printable ASCII, so they are safe in a terminal too."""
    fields = msgspec.to_builtins(diagnosis)
    text = json.dumps(fields, indent=2)
    if form == "json":
        return text
    import yaml

    return yaml.safe_dump(json.loads(text), sort_keys=False).rstrip()


def print_diagnosis(diagnosis: Diagnosis, verbose: bool, imagined: bool = False) -> None:
    """`imagined` is for workloads that do not exist yet."""
    console = Console(highlight=False)
    console.soft_wrap = not console.is_terminal
    console.print(
        Text.assemble(
            (f"{diagnosis.verdict}", _STYLES[diagnosis.verdict]),
            f" ({diagnosis.headline}): {_rollup(diagnosis, imagined)}",
        )
    )
    groups = [[finding] for finding in diagnosis.findings] if verbose else _alike(diagnosis.findings)
    groups.sort(key=lambda group: group[0].verdict.rank)
    shown = groups if verbose else groups[:_MOST_GROUPS]
    for group in shown:
        console.print()
        _print_group(console, group, verbose)

    notes = []
    if rest := Counter(
        f"{finding.cause} ({finding.verdict})" for group in groups[len(shown) :] for finding in group
    ):
        notes.append(f"Also: {', '.join(f'{count} {cause}' for cause, count in rest.items())}.")
    if diagnosis.unread:
        notes.append(f"Not read: {', '.join(diagnosis.unread)}.")
    if diagnosis.findings and not verbose:
        notes.append("Add --verbose for every finding, with its evidence.")
    if notes:
        console.print()
        console.print(Text("\n".join(notes), "dim"))


def _rollup(diagnosis: Diagnosis, imagined: bool) -> str:
    if not any(finding.verdict is diagnosis.verdict for finding in diagnosis.findings):
        return diagnosis.summary
    counts: Counter[Verdict] = Counter(w.verdict for w in diagnosis.workloads if w.verdict is not Verdict.OK)
    total = counts.total()
    state = "would not start now" if imagined else "has not started" if total == 1 else "have not started"
    head = f"{total} workload{'s' * (total != 1)} {state}"
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return f"{head}: {tally}." if len(counts) > 1 else f"{head}."


def _alike(findings: tuple[Finding, ...]) -> list[list[Finding]]:
    groups: dict[tuple[Verdict, str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.verdict, finding.code, finding.cause), []).append(finding)
    return list(groups.values())


def _print_group(console: Console, group: list[Finding], verbose: bool) -> None:
    first = group[0]
    names = first_few([_name(finding) for finding in group])
    heading = Text.assemble(
        (f"{first.verdict:<{_INDENT}}", _STYLES[first.verdict]), (printable(names), "bold")
    )
    console.print(heading)
    lines = [Text(f"{first.code}: {first.cause}", "dim"), Text(first.summary), Text(first.remedy)]
    if verbose:
        pods = [f"Pods: {first_few(first.pods)}"] if first.pods else []
        lines += [Text(f"- {printable(line)}", "dim") for line in (*pods, *first.evidence)]
    for line in lines:
        # In a pipe a line stays whole, so that it can be searched for.
        console.print(
            Padding(line, (0, 0, 0, _INDENT), expand=False)
            if console.is_terminal
            else Text(" " * _INDENT) + line
        )


def _name(finding: Finding) -> str:
    pods = f" ({len(finding.pods)} pods)" if len(finding.pods) > 1 else ""
    return f"{finding.kind} {'/'.join(filter(None, (finding.namespace, finding.name)))}{pods}"
