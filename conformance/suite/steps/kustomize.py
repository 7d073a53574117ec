"""The step that applies what the real kustomize builds."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from conformance.errors import InputError
from conformance.suite.providers.processes import ProgramError, run
from conformance.suite.steps.base import NamedPath, Step
from conformance.suite.steps.objects import OWN_NAMESPACE, Apply
from conformance.suite.steps.programs import as_input_error, as_yaml, find_program, manifests_in
from conformance.suite.timeouts import RENDER_SECONDS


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
            try:
                built = self._build(name, folder)
            except InputError:
                # Its own folder's error is the plainer one, where there is one.
                self._build(f"./{self.path}", folder)
                raise
        manifests = [
            manifest
            for manifest in manifests_in(built)
            if (manifest["kind"], manifest["metadata"]["name"]) != ("Namespace", OWN_NAMESPACE)
        ]
        if not manifests:
            raise InputError(f"{self.path} builds no object. Add `resources` to its kustomization.")
        return Apply(manifests)

    def _build(self, path: str, folder: Path) -> bytes:
        try:
            return run(
                [find_program("kustomize", "kustomize"), "build", path], seconds=RENDER_SECONDS, cwd=folder
            )
        except ProgramError as error:
            raise as_input_error(error, f"kustomize cannot build {self.path}") from None
