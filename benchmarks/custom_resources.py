"""`doctor --from` 10,000 custom resources beside 10,000 pods, with a tenth of each failing."""

import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import CONFORMANCE, side_by_side
from tests.objects import condition, service, thing, wedged

_COUNT = 10_000


def _resource(number: int, api_version: str, kind: str) -> dict[str, Any]:
    ready = condition(
        "Ready", str(bool(number % 10)), reason="Checked", message="As its controller found it."
    )
    spec = {
        "secretName": f"tls-{number}",
        "dnsNames": [f"{number}.example.test"],
        "issuerRef": {"name": "ca"},
    }
    found: dict[str, Any] = thing(kind, f"one-{number}", spec=spec, status={"conditions": [ready]})
    return found | {"apiVersion": api_version}


def main() -> None:
    contents = {
        "pods": [(service if n % 10 else wedged)(f"one-{n}") for n in range(_COUNT)],
        "by the conventions": [_resource(n, "example.test/v1", "Database") for n in range(_COUNT)],
        "by a rule": [_resource(n, "cert-manager.io/v1", "Certificate") for n in range(_COUNT)],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, items in contents.items():
            Path(folder, name).write_text(json.dumps({"kind": "List", "items": items}))
        commands = {name: [CONFORMANCE, "doctor", "--from", f"{folder}/{name}"] for name in contents}
        costs = side_by_side(commands, rounds=5, codes=(2,))
    for name in list(contents)[1:]:
        print(f"Of the pods' time, {name}: {costs[name].seconds / costs['pods'].seconds:.2f}")


if __name__ == "__main__":
    main()
