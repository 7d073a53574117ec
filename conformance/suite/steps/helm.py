"""The step that installs or upgrades a release with the real Helm, 3 or 4."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from conformance.classifier import Code, Verdict
from conformance.kube.hooks import HookWatcher
from conformance.kube.permissions import Permission
from conformance.kube.writing import Manifest, Writer
from conformance.suite.providers.namespaces import labelled
from conformance.suite.providers.processes import ProgramError, run
from conformance.suite.steps.base import Duration, NamedPath, Step, StepContext, StepFailedError
from conformance.suite.steps.namespace import is_hook
from conformance.suite.steps.objects import apply_manifest
from conformance.suite.steps.programs import (
    as_input_error,
    as_yaml,
    find_program,
    manifests_in,
    without_redirects,
)
from conformance.suite.timeouts import RENDER_SECONDS

ReleaseName = Annotated[
    str,
    Meta(pattern=r"^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$", description="a lower-case name, as in web"),
]
_INSTALL = ("upgrade", "--install", "--skip-crds")
_ASKS_THE_CLUSTER = re.compile(rb"\blookup\s|\.Capabilities\b|\bkubeVersion:")
_ON_ANY_CLUSTER = re.compile("parse error at|failed to parse|missing in charts/")
# For oci://, what Helm says of the download stands before the first line of JSON or YAML.
_PULL_NOTICE = re.compile(rb"\APulled: .*?(?=^(?:[{#]|---|[a-z]\w*:)|\Z)", re.DOTALL | re.MULTILINE)
_HOOK_KINDS = ("Job", "Pod")
# A server may well crash, or lack its Secret, until a hook has run.
_NO_HOOK_CURES = (Code.QUOTA, Code.UNSCHEDULABLE, Code.IMAGE)
_DEFINITION = "CustomResourceDefinition"
_Client = Callable[..., bytes]


class Helm(Step):
    key = "helm"
    shorthand = "chart"
    is_opaque = True

    chart: str
    release: ReleaseName = "test"
    values: list[str] = []
    overrides: dict[str, Any] = field(default_factory=dict, name="set")
    repo: str = ""
    version: str = ""
    # Helm waits for its hooks: how long that may take, and how long a workload may be stuck meanwhile.
    within: Duration = field(default_factory=lambda: Duration("5m"))
    grace: Duration = field(default_factory=lambda: Duration("30s"))

    @property
    def _is_local(self) -> bool:
        return not self.repo and "://" not in self.chart

    def paths(self) -> Iterator[NamedPath]:
        if self._is_local:
            yield ["chart"], self.chart
        for index, path in enumerate(self.values):
            yield ["values", index], path

    def permissions(self, earlier: Sequence[Step], writer: Writer) -> Iterator[Permission]:
        """Helm keeps a release's record in Secrets."""
        return (Permission(verb, "secrets") for verb in ("create", "get", "list", "update"))

    def describe(self) -> Iterator[str]:
        yield f"the Helm release {self.release} of {self.chart}, which is checked once it is rendered"

    def rehearse(self, folder: Path) -> None:
        """A chart that asks the cluster something may render there and not here, if it parses at all."""
        try:
            if self._is_local:
                _helm(folder, {}, "template", *self._arguments(folder))
        except ProgramError as error:
            is_certain = any(map(_ON_ANY_CLUSTER.search, error.tail))
            if error.code and (is_certain or not _may_ask_the_cluster(folder / self.chart)):
                raise as_input_error(error, f"Helm cannot render {self.chart}") from None

    def run(self, context: StepContext) -> None:
        with tempfile.TemporaryDirectory() as name:
            helm, chart = _client(context, Path(name)), self._arguments(context.folder)
            self._install_definitions(context, helm)
            # Without a cluster, `helm template` would know no revision, `lookup` or capability.
            plan = json.loads(self._render(helm, *_INSTALL, *chart, "--dry-run=server", "--output=json"))
            installed = [_named(one) for one in _objects(plan, with_tests=False)]
            rendered = _objects(plan, with_tests=True)
            context.secrets.learn(rendered)
            context.admit(installed)
            amended = list(map(context.with_defaults, rendered))
            if context.cluster.tenancy or amended != rendered:
                objects = [labelled({"metadata": {}} | one, context.cluster.run_id) for one in amended]
                copy = _write_chart(Path(name, "chart"), plan["chart"]["metadata"], objects)
                chart = [self.release, str(copy), *self._values(context.folder)]
            context.namespace.releases[self.release] = installed
            try:
                with context.namespace.created_by_another(installed), _following_hooks(context, installed):
                    self._install(context, helm, chart)
            except StepFailedError:
                self._learn_secrets(context, helm, installed)
                raise
            self._learn_secrets(context, helm, installed)

    def _install(self, context: StepContext, helm: _Client, chart: list[str]) -> None:
        seconds = self.within.length.total_seconds() * context.cluster.patience
        try:
            helm(*_INSTALL, *chart, f"--timeout={seconds}s", seconds=seconds, check=self._watch(context))
        except ProgramError as error:
            ending = f"exits {error.code}" if error.code else f"did not end within {self.within.text}"
            raise StepFailedError("helm", f"installs {self.release}", ending, error.tail) from None

    def _learn_secrets(self, context: StepContext, helm: _Client, planned: list[Manifest]) -> None:
        """A random password is another each time that the chart is rendered."""
        if any(one["kind"] == "Secret" for one in planned):
            with suppress(ProgramError):
                status = json.loads(helm("status", self.release, "--output=json"))
                context.secrets.learn(_objects(status, with_tests=True))

    def _install_definitions(self, context: StepContext, helm: _Client) -> None:
        """Those of crds/, which Helm would never delete. As in Helm, one that exists is left as it is."""
        listed = self._render(helm, "show", "crds", *self._source(context.folder))
        namespace = context.namespace
        for definition in (_named(one) for one in manifests_in(listed) if one.get("kind") == _DEFINITION):
            name = definition["metadata"]["name"]
            address = namespace.writer.address(definition["apiVersion"], _DEFINITION, "", name)
            if not namespace.writer.get(address):
                context.admit([definition])
                apply_manifest(namespace, definition)

    def _watch(self, context: StepContext) -> Callable[[], None]:
        """Helm would sit out a hook that can never end. An upgrade may cure what was stuck before it."""
        before = {(one.kind, one.name, one.cause) for one in context.findings(self.grace.length)}

        def check() -> None:
            context.control.check_cluster()
            for one in context.findings(self.grace.length):
                is_final = one.kind in _HOOK_KINDS or one.code in _NO_HOOK_CURES
                if (
                    one.verdict is Verdict.STUCK
                    and is_final
                    and (one.kind, one.name, one.cause) not in before
                ):
                    stuck = f"waits, and {one.kind}/{one.name} is stuck ({one.code}, {one.cause})"
                    raise StepFailedError("helm", f"installs {self.release}", stuck)

        return check

    def _source(self, folder: Path) -> list[str]:
        chart = str((folder / self.chart).resolve()) if self._is_local else self.chart
        return [chart, f"--repo={self.repo}", f"--version={self.version}"]

    def _arguments(self, folder: Path) -> list[str]:
        return [self.release, *self._source(folder), *self._values(folder)]

    def _values(self, folder: Path) -> list[str]:
        """JSON keeps text as text, but would turn a large whole number into 1e+06."""
        # Helm splits this flag as CSV.
        files = ('--values="{}"'.format(str(folder / path).replace('"', '""')) for path in self.values)
        sets = (
            f"--set{'' if isinstance(value, int) else '-json'}={key}={json.dumps(value)}"
            for key, value in self.overrides.items()
        )
        return [*files, *sets]

    def _render(self, helm: _Client, *arguments: str) -> bytes:
        try:
            return _PULL_NOTICE.sub(b"", helm(*arguments))
        except ProgramError as error:
            raise as_input_error(error, f"Helm cannot render {self.chart}") from None


def _client(context: StepContext, scratch: Path) -> _Client:
    environment = {
        "KUBECONFIG": str(context.cluster.kubeconfig),
        "KUBECACHEDIR": str(scratch / "cache"),
        "HELM_KUBECONTEXT": context.cluster.context or "",
        "HELM_NAMESPACE": context.namespace.name,
    }
    return partial(_helm, context.folder, environment)


@contextmanager
def _following_hooks(context: StepContext, installed: list[Manifest]) -> Iterator[None]:
    """Gives a failure what the hooks said, which Helm may have deleted by then."""
    namespace = context.namespace
    hooks = (one for one in installed if one["kind"] in _HOOK_KINDS and is_hook(one))
    with ExitStack() as stack:
        watchers = [
            stack.enter_context(HookWatcher(namespace.api, name, context.secrets.mask))
            for name in {one["metadata"].get("namespace") or namespace.name for one in hooks}
        ]
        try:
            yield
        except StepFailedError as failure:
            failure.hooks = [one for watcher in watchers for one in watcher.failures()]
            raise


def _helm(folder: Path, environment: dict[str, str], *arguments: str, **limits: Any) -> bytes:
    command, limits = (
        [find_program("helm", "kubernetes-helm"), *arguments],
        {"seconds": RENDER_SECONDS} | limits,
    )
    return run(command, env=without_redirects(environment), cwd=folder, leaves_daemons=False, **limits)


def _may_ask_the_cluster(chart: Path) -> bool:
    """What is in an archive is not known."""
    files = (file for file in (chart, *chart.rglob("*")) if file.is_file())
    return any(file.suffix == ".tgz" or _ASKS_THE_CLUSTER.search(file.read_bytes()) for file in files)


def _objects(plan: Manifest, with_tests: bool) -> list[Manifest]:
    hooks = [hook for hook in plan.get("hooks") or () if with_tests or hook["events"] != ["test"]]
    return [one for part in (plan, *hooks) for one in manifests_in(part.get("manifest", "").encode())]


def _named(manifest: Manifest) -> Manifest:
    """A hook may leave its name to the API server, and Helm checks hooks only as it runs them."""
    metadata = manifest.get("metadata") or {}
    name = metadata.get("name") or metadata.get("generateName") or "unnamed"
    return {"apiVersion": "", "kind": ""} | manifest | {"metadata": metadata | {"name": name}}


def _write_chart(folder: Path, metadata: Manifest, objects: list[Manifest]) -> Path:
    """A chart that renders as just these objects. A post-renderer would not see Helm 3's hooks."""
    (folder / "templates").mkdir(parents=True)
    kept = {key: metadata[key] for key in ("name", "version", "appVersion") if key in metadata}
    (folder / "Chart.yaml").write_bytes(as_yaml({"apiVersion": "v2"} | kept))
    (folder / "objects").write_bytes(b"\n---\n".join(map(as_yaml, objects)))
    (folder / "templates/objects.yaml").write_text('{{ .Files.Get "objects" }}')
    return folder
