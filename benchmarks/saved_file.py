"""`doctor --from` at Kubernetes' own limit beside `json.load`, and how fast the command starts."""

import sys
import tempfile
from pathlib import Path

from benchmarks import large_cluster
from benchmarks.measuring import CONFORMANCE, side_by_side
from tests.checkout import SAVED

_SMALL = SAVED / "snapshot-1.json"
_LOAD = "import json, os, sys; objects = json.load(open(sys.argv[1])); os._exit(0)"


def main() -> None:
    small = {
        "--help": [CONFORMANCE, "--help"],
        "a small file": [CONFORMANCE, "doctor", "--from", str(_SMALL)],
    }
    side_by_side(small, rounds=9, codes=(0, 2))
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth = f"{folder}/whole.json", f"{folder}/tenth.json"
        large_cluster.write(Path(whole), nodes=5000, shapes=200)
        large_cluster.write(Path(tenth), nodes=500, shapes=20)
        print(f"The file: {Path(whole).stat().st_size / 1e6:.0f} MB")
        commands = {
            "json.load": [sys.executable, "-c", _LOAD, whole],
            "doctor": [CONFORMANCE, "doctor", "--from", whole],
            "doctor, a tenth": [CONFORMANCE, "doctor", "--from", tenth],
        }
        load, doctor, smaller = side_by_side(commands, rounds=3, codes=(0, 2)).values()
    print(f"Of json.load's time: {doctor.seconds / load.seconds:.2f}")
    print(f"Of its memory: {doctor.megabytes / load.megabytes:.2f}")
    print(f"A tenth takes: {smaller.seconds / doctor.seconds:.2f}")


if __name__ == "__main__":
    main()
