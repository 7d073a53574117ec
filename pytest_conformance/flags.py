"""The flags that `conformance run` and pytest share. Each is declared here, and nowhere else.

`conformance.suite.flags` reads each value as its metavar says.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

PROVIDERS = ("auto", "kind", "embedded", "existing")
_KIND, _THROWAWAY, _EXISTING = ("kind",), ("kind", "embedded"), ("existing",)


class Flag(NamedTuple):
    # Empty for a switch.
    metavar: str
    help: str
    repeats: bool = False
    # The providers that take it, if not all do.
    only: tuple[str, ...] = ()
    name: str = ""


def _flag(metavar: str, help: str, default: object = None, **more: Any) -> Any:
    # A factory, since a dataclass refuses a mapping as a default.
    return field(default_factory=lambda: default, metadata={Flag: Flag(metavar, help, **more)})


@dataclass(frozen=True, kw_only=True)
class Flags:
    cluster: str = _flag("PROVIDER", "auto (the default), kind, embedded or existing.", "auto")
    kubernetes_version: str | None = _flag("VERSION", "A minor or a patch. The default is the newest.")
    feature_gates: Mapping[str, bool] = _flag(
        "NAME=BOOL,...", "Set these in every component of the cluster.", {}, only=_THROWAWAY
    )
    node_image: str | None = _flag("IMAGE", "kind's node image, in place of the official one.", only=_KIND)
    kind_config: Path | None = _flag("FILE", "kind's configuration, to which the suite adds.", only=_KIND)
    load_image: tuple[str, ...] = _flag(
        "NAME|ARCHIVE", "Give the nodes this image, of Docker or podman.", (), repeats=True, only=_THROWAWAY
    )
    scenarios: tuple[Path, ...] = _flag("PATH", "Also run this file or folder.", (), repeats=True)
    tag: tuple[str, ...] = _flag("TAG", "Run only the scenarios with this tag.", (), repeats=True)
    var: Mapping[str, str] = _flag("NAME=VALUE", "Set ${var.NAME} in the scenarios.", {}, repeats=True)
    profile_path: Path | None = _flag("FILE", "The cluster's house rules, pools and waivers.", name="profile")
    rules: tuple[Path, ...] = _flag(
        "PATH", "Read custom resources' statuses by these rules.", (), repeats=True
    )
    require: tuple[str, ...] = _flag(
        "all|TAG|ID", "Fail if such a scenario is unsupported.", (), repeats=True
    )
    repeat: int = _flag("N", "Run each scenario N times, for more samples of latency.", 1)
    as_written: bool = _flag("", "Add neither safeguards nor the profile's rules to any pod.", False)
    reuse: bool = _flag("", "Use the cluster that `conformance up` holds.", False)
    keep: bool = _flag("", "Leave each failed scenario's namespace, and the cluster, until Ctrl-C.", False)
    shard: tuple[int, int] = _flag("I/N", "Run only the I-th of N parts of the scenarios.", (1, 1))
    patience: int = _flag("N", "Wait N times as long, for a slow machine or cluster.", 1)
    report_dir: Path | None = _flag("DIR", "Write the reports here.")
    classifier: str | None = _flag("MODULE:FUNCTION|COMMAND", "Test this classifier in place of ours.")
    classifier_map: Path | None = _flag("FILE", "Says which fields it answers, and maps its words to ours.")
    kubeconfig: Path | None = _flag("FILE", "In place of KUBECONFIG or ~/.kube/config.", only=_EXISTING)
    context: str | None = _flag("NAME", "In place of the current context.", only=_EXISTING)
    allow_disruptive: bool = _flag(
        "", "Also run what changes or fills a node, or could preempt.", False, only=_EXISTING
    )
    allow_run: bool = _flag("", "Also run the scenarios with a `run` step.", False, only=_EXISTING)
    nodes_per_pool: int | None = _flag("COUNT", "Try only this many nodes of each pool.", only=_EXISTING)
    workload_image: str | None = _flag("IMAGE", "A static busybox that the nodes can pull.", only=_EXISTING)
    large_image: str | None = _flag("IMAGE", "An image that takes a while to pull.", only=_EXISTING)
    registry_address: str | None = _flag("HOST[:PORT]", "Where the nodes reach our registry.", only=_EXISTING)
    registry_listen: str | None = _flag("HOST:PORT", "Where it listens, if not there.", only=_EXISTING)
    cleanup_timeout: timedelta = _flag(
        "DURATION", "How long the cleanup may take. The default is 3m.", timedelta(minutes=3), only=_EXISTING
    )


def _described(attribute: str, flag: Flag) -> Flag:
    help = f"{flag.help} For --cluster {flag.only[0]}." if len(flag.only) == 1 else flag.help
    return flag._replace(name=flag.name or attribute.replace("_", "-"), help=help)


# By their attributes.
FLAGS = {one.name: _described(one.name, one.metadata[Flag]) for one in fields(Flags)}
