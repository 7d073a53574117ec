"""Times whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

CONFORMANCE = str(Path(sys.executable).with_name("conformance"))
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(command: Command, codes: Sequence[int] = (0,)) -> Cost:
    with tempfile.TemporaryFile() as errors:
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        cost = Cost(time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            errors.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{errors.read().decode()}")
    return cost


def side_by_side(
    commands: Mapping[str, Command], rounds: int, codes: Sequence[int] = (0,)
) -> dict[str, Cost]:
    """The commands take turns, so that a busy spell costs each alike. Prints and returns the medians."""
    samples = [{name: measure(command, codes) for name, command in commands.items()} for _ in range(rounds)]
    medians = {
        name: Cost(*(statistics.median(sample[name][field] for sample in samples) for field in (0, 1)))
        for name in commands
    }
    for name, cost in medians.items():
        print(f"{name}: {cost}", flush=True)
    return medians
