"""The `conformance` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import gc
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NoReturn, cast

import click

from conformance.cli.settings import announcing, blame, project_defaults
from conformance.cli.streams import guard_streams
from conformance.errors import COULD_NOT_RUN, INTERRUPTED, ConformanceError, InputError
from conformance.formatting import printable, printable_lines

_DEBUG = "CONFORMANCE_TRACEBACK"
_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
# Each command's module, and its name there.
_COMMANDS = {
    "run": (".run", "run"),
    "up": (".up", "up"),
    "init": (".init", "init"),
    "profile": (".profile", "profile"),
    "doctor": (".doctor", "doctor"),
    "wait": (".watch", "wait"),
    "fit": (".fit", "fit"),
    "watch": (".watch", "watch"),
    "snapshot": (".snapshot", "snapshot"),
    "diff": (".diff", "diff"),
    "explain": (".catalogue", "explain"),
    "list": (".catalogue", "list_scenarios"),
    "lint": (".catalogue", "lint"),
    "schema": (".catalogue", "schema"),
    "sweep": (".housekeeping", "sweep"),
    "images": (".housekeeping", "images"),
    "cache": (".housekeeping", "cache"),
    "completion": (".", "completion"),
}


class _LazyCommands(Mapping[str, click.Command]):
    """So that one command does not pay for importing the others."""

    def __getitem__(self, name: str) -> click.Command:
        module, attribute = _COMMANDS[name]
        return cast("click.Command", getattr(import_module(module, __name__), attribute))

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and flags.

    For bash: source <(conformance completion bash)
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "conformance", "_CONFORMANCE_COMPLETE", f"{shell}_source")


@click.group(commands=_LazyCommands())
@click.version_option(package_name="pending-conformance", prog_name="conformance")
def conformance() -> None:
    """Says why a Kubernetes workload has not started and whether waiting will clear it, and proves it."""


def _complain(error: Exception) -> None:
    """Where every failure becomes its message."""
    if isinstance(error, InputError):
        message = str(error)
    elif isinstance(error, ConformanceError):
        # What a program wrote is set in, so that none of it passes for a line of ours.
        message = re.sub(r"\n(?! )", "\n  ", printable_lines(str(error)))
    elif isinstance(error, MemoryError):
        message = "The memory ran out. Allow more, or give it less to read."
    else:
        message = (
            f"Something that it read or met was not foreseen ({printable(repr(error)[:300])})."
            f" Please report it, with the traceback that {_DEBUG}=1 gives."
        )
    click.echo(f"error: {message}", err=True)


def invoke(command: click.Command, name: str, arguments: list[str] | None = None) -> int:
    """click's own code for bad usage is 2, which here means `stuck`."""
    defaults = {}
    try:
        defaults = project_defaults(conformance)
        by_command = announcing(conformance, defaults)
        settings: dict[str, Any] = _SETTINGS | {
            "default_map": by_command if command is conformance else by_command.get(str(command.name))
        }
        return int(command.main(arguments, prog_name=name, standalone_mode=False, **settings) or 0)
    except click.ClickException as error:
        error.message = printable(error.message)  # type: ignore[misc]  # click would print it as typed.
        error.show()
        message = error.format_message()
    except ConformanceError as error:
        message = str(error)
        _complain(error)
    except click.Abort:
        return INTERRUPTED
    if source := blame(message, defaults):
        click.echo(printable_lines(source), err=True)
    return COULD_NOT_RUN


def _exit_with(command: click.Command, name: str) -> NoReturn:
    """Python's own exit code for a failure is 1, which here means that a scenario failed."""
    output = guard_streams()
    if os.getpid() == 1:
        # The first process of a container gets only the signals that it handles.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = invoke(command, name)
        sys.stdout.flush()
        if output.failure and code != COULD_NOT_RUN:
            raise output.failure
    except KeyboardInterrupt:
        code = INTERRUPTED
    except Exception as error:
        if os.environ.get(_DEBUG):
            raise
        _complain(error)
        code = COULD_NOT_RUN
    # Python would otherwise search everything for garbage as it exits.
    gc.freeze()
    sys.exit(code)


def main() -> NoReturn:
    _exit_with(conformance, "conformance")


def kubectl_pending() -> NoReturn:
    _exit_with(conformance.commands["doctor"], "kubectl pending")
