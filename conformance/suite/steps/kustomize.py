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

_NO_NAMESPACE = "{$patch: delete, apiVersion: v1, kind: Namespace, metadata: {name: any}}"
# Two Namespace objects would be renamed alike.
_IN_OWN_NAMESPACE = {
    "namespace": OWN_NAMESPACE,
    "patches": [{"target": {"version": "v1", "kind": "Namespace"}, "patch": _NO_NAMESPACE}],
}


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
            overlay |= {} if self.keep_namespaces else _IN_OWN_NAMESPACE
            (outer / "kustomization.yaml").write_bytes(as_yaml(overlay))
            try:
                built = self._build(name, folder)
            except InputError as error:
                # Its own folder's error is the plainer one, where there is one.
                self._build(f"./{self.path}", folder)
                if "ID conflict" in str(error):
                    way_out = "Write `{path: PATH, keepNamespaces: true}`, and require 'cluster-wide'."
                    raise InputError(
                        *error.args, f"Its objects cannot share one namespace. {way_out}"
                    ) from None
                raise
        if not (manifests := manifests_in(built)):
            raise InputError(f"{self.path} builds no object. Add `resources` to its kustomization.")
        return Apply(manifests)

    def _build(self, path: str, folder: Path, *flags: str) -> bytes:
        """Helm may have to be downloaded, so it is named only for an overlay with `helmCharts`."""
        command = [find_program("kustomize", "kustomize"), "build", path, *flags]
        try:
            return run(command, seconds=RENDER_SECONDS, cwd=folder)
        except ProgramError as error:
            if not flags and any("--enable-helm" in line for line in error.tail):
                helm = find_program("helm", "kubernetes-helm")
                return self._build(path, folder, "--enable-helm", f"--helm-command={helm}")
            raise as_input_error(error, f"kustomize cannot build {self.path}") from None
