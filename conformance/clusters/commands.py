"""Runs the host's programs so that none outlives an interrupted run."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from conformance.errors import ClusterError

_TAIL_LINES = 25
# kubeadm ends an error with a stack trace, which would crowd the error itself out.
_GO_STACK_FRAME = re.compile(r"^\S+\n\t\S+:\d+\n", re.MULTILINE)


def run(
    command: Sequence[str | Path],
    *,
    name: str = "",
    seconds: float = 60,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    codes: Sequence[int] = (0,),
) -> bytes:
    """Returns standard output. Any failure is a ClusterError that quotes the program, or its `name`."""
    shown = name or shlex.join(map(str, command))[:200]
    try:
        # In a session of its own, Ctrl-C reaches it only through us, and cannot cut a cleanup short.
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    except OSError as error:
        raise ClusterError(f"Cannot run `{shown}`: {error.strerror}.") from None
    with process:
        try:
            output, errors = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            raise ClusterError(f"`{shown}` did not finish in {seconds:.0f} s.") from None
        finally:
            if process.returncode is None:
                end(process)
    if process.returncode not in codes:
        text = _GO_STACK_FRAME.sub("", (errors or output).decode(errors="replace"))
        tail = [line for line in text.splitlines() if line.strip()][-_TAIL_LINES:]
        raise ClusterError("\n  ".join([f"`{shown}` failed with exit code {process.returncode}:", *tail]))
    return output


def end(process: subprocess.Popen[bytes]) -> None:
    """Kills a process that leads its own session, and whatever it started."""
    with suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()
