"""The plugin's options."""

from pathlib import Path
from typing import Any

import pytest

from conformance.clusters.versions import DEFAULT_VERSION, PROVIDERS, RELEASES

# By flag: the attribute of `config.option` less its prefix, and the rest of the definition.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "cluster": ("cluster", {"choices": PROVIDERS, "default": "auto", "help": "who provides the cluster"}),
    "kubernetes-version": (
        "version",
        {"choices": list(RELEASES), "default": DEFAULT_VERSION, "help": "the cluster's version"},
    ),
    "node-image": (
        "node_image",
        {"metavar": "IMAGE", "help": "kind's node image, in place of the official one"},
    ),
    "scenarios": (
        "scenarios",
        {
            "type": Path,
            "action": "append",
            "metavar": "PATH",
            "help": "a file or folder, in place of the bundled",
        },
    ),
    "tag": ("tags", {"action": "append", "metavar": "TAG", "help": "run only the scenarios with this tag"}),
    "shard": ("shard", {"metavar": "I/N", "help": "run only the I-th of N parts of the scenarios"}),
    "report-dir": ("report_dir", {"type": Path, "metavar": "DIR", "help": "write the reports here"}),
    "screen": (
        "screen",
        {"action": "store_true", "help": "print a line for each scenario, and live progress"},
    ),
}


def add_options(parser: pytest.Parser, prefix: str) -> None:
    """The installed plugin uses a prefix, since a flag that another plugin has too would crash pytest."""
    group = parser.getgroup("conformance", "pending-conformance")
    for flag, (attribute, definition) in _OPTIONS.items():
        group.addoption(f"--{prefix}{flag}", dest=f"conformance_{attribute}", **definition)
