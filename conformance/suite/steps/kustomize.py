"""The step that applies what the real kustomize builds."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from conformance.errors import InputError
from conformance.suite.steps.base import NamedPath, Step
from conformance.suite.steps.objects import OWN_NAMESPACE, Apply
from conformance.suite.steps.programs import as_yaml, find_program, manifests_in, output_of, run_program


class Kustomize(Step):
    key = "kustomize"
    shorthand = "path"

    path: str
    # Otherwise everything is moved to the scenario's namespace.
    keep_namespaces: bool = False

    def paths(self) -> Iterator[NamedPath]:
        yield ["path"], self.path

    def resolve(self, folder: Path) -> Step:
        """kustomize itself moves the objects, since it knows every field that names a namespace."""
        with tempfile.TemporaryDirectory() as name:
            outer = Path(name).resolve()
            overlay: dict[str, object] = {
                "resources": [os.path.relpath((folder / self.path).resolve(), outer)]
            }
            overlay |= {} if self.keep_namespaces else {"namespace": OWN_NAMESPACE}
            (outer / "kustomization.yaml").write_bytes(as_yaml(overlay))
            build = [find_program("kustomize", "kustomize"), "build"]
            built = run_program([*build, name], folder, {})
        if built.code:
            # Its own folder's error is the plainer one, where there is one.
            output_of(
                run_program([*build, f"./{self.path}"], folder, {}), f"kustomize cannot build {self.path}"
            )
        manifests = [
            manifest
            for manifest in manifests_in(output_of(built, f"kustomize cannot build {self.path}"))
            if (manifest["kind"], manifest["metadata"]["name"]) != ("Namespace", OWN_NAMESPACE)
        ]
        if not manifests:
            raise InputError(f"{self.path} builds no object. Add `resources` to its kustomization.")
        return Apply(manifests)
