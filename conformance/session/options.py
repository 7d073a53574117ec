"""The plugin's options."""

from typing import Any

import pytest

from conformance.session.flags import FLAGS, Flag

_PLUGIN_ONLY = (
    Flag("scenarios", "A file or folder, in place of the bundled.", "PATH", repeats=True),
    Flag("screen", "Print a line for each scenario, and live progress."),
)
PREFIX = "conformance_"


def add_options(parser: pytest.Parser, prefix: str) -> None:
    """The installed plugin uses a prefix, since a flag that another plugin has too would crash pytest."""
    group = parser.getgroup("conformance", "pending-conformance")
    # pytest-kind has --kubeconfig.
    for flag in (flag for flag in (*FLAGS, *_PLUGIN_ONLY) if prefix or flag.name != "kubeconfig"):
        definition: dict[str, Any] = {"action": "store_true"}
        if not flag.is_switch:
            definition = {"action": "append" if flag.repeats else "store"}
            definition |= {"choices": flag.choices} if flag.choices else {"metavar": flag.metavar}
        group.addoption(f"--{prefix}{flag.name}", dest=PREFIX + flag.attribute, help=flag.help, **definition)


def texts_of(config: pytest.Config) -> dict[str, Any]:
    return {
        key.removeprefix(PREFIX): value
        for key, value in vars(config.option).items()
        if key.startswith(PREFIX)
    }
