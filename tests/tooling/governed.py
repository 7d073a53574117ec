"""A cluster as a platform team runs one: tainted pools, a tenant, policies, stamped quotas and a mirror."""

import base64
import json
import threading
import time
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus

from conformance.errors import ClusterError
from conformance.kube.listing import list_raw
from conformance.kube.writing import Address, Writer
from conformance.suite.providers.base import REGISTRY_HOSTS_PATH
from conformance.suite.providers.lifecycle import provide
from conformance.suite.registry import Serving
from conformance.suite.registry.server import _Handler
from conformance.suite.settings import Addon, Settings
from conformance.suite.timeouts import wait_until
from tests.tooling import chart
from tests.tooling.shell import Shell
from tests.tooling.standalone import Standalone

PASSWORD = "correct-horse-battery"
_LOGIN = base64.b64encode(f"puller:{PASSWORD}".encode()).decode()
DOCKER_CONFIG = json.dumps({"auths": {"registry.test": {"auth": _LOGIN}}})
# In every form that it could leak in.
SECRETS = (PASSWORD, _LOGIN, base64.b64encode(DOCKER_CONFIG.encode()).decode())
_BUSYBOX, _TAG = "mirror/busybox", "1.37.0-musl"
IMAGE = f"registry.test/{_BUSYBOX}:{_TAG}"
POOLS = {"general": "node1", "gpu": "node2"}
DEVICE = "example.test/gpu"
STAMPS = {
    "resourcequotas": (
        "ResourceQuota",
        {"hard": {"pods": "20", "requests.cpu": "2", "limits.memory": "4Gi", "services.loadbalancers": "0"}},
    ),
}
_APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "shop"}}}
_TENANT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "shop"},
    "spec": {
        # One on each node, so that both hold the sandbox's image before any pull is broken.
        "replicas": 2,
        "selector": {"matchLabels": {"app": "shop"}},
        "template": {
            "metadata": {"labels": {"app": "shop", "cost-center": "42"}},
            "spec": {
                "tolerations": [{"key": "dedicated", "operator": "Exists"}],
                "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_APART]}},
                "imagePullSecrets": [{"name": "mirror"}],
                "containers": [
                    {
                        "name": "main",
                        "image": "registry.test/mirror/shop:1",
                        "resources": {"limits": {"cpu": "100m", "memory": "64Mi"}},
                    }
                ],
            },
        },
    },
}


def policy(name, resource, expression, message, **scope):
    rule = {
        "apiGroups": ["", "apps"],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": [resource],
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": expression, "message": message}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": scope}
    return [
        common | {"kind": "ValidatingAdmissionPolicy", "spec": spec},
        common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]


_CONTAINERS = "(object.spec.containers + object.spec.?initContainers.orValue([]))"
_POLICIES = [
    *policy("owned-namespaces", "namespaces", "'team' in object.metadata.labels", "Say who owns it."),
    *policy(
        "billed-pods",
        "pods",
        "object.metadata.?labels[?'cost-center'].orValue('').matches('^[0-9]+$')",
        "Every pod needs a cost-center label, which is a number.",
    ),
    *policy(
        "sized-pods",
        "pods",
        f"{_CONTAINERS}.all(c, ['cpu', 'memory'].all(name, name in c.?resources.?limits.orValue({{}})))",
        "Every container needs limits.",
    ),
    *policy(
        "mirror-only",
        "pods",
        f"{_CONTAINERS}.all(c, c.image.startsWith('registry.test/mirror/'))",
        "Images must come from the mirror.",
        # So it does not hold in the suite's own namespace, where a dry run would like to try its pods.
        namespaceSelector={"matchExpressions": [{"key": "team", "operator": "Exists"}]},
    ),
]


def listed(manifests):
    return {"apiVersion": "v1", "kind": "List", "items": manifests}


class Governed(Standalone):
    """`sh` is the administrator's shell, and `login` the shipped account's kubeconfig."""

    # What the mirror takes to answer for a tag.
    pull_seconds = 0.0

    def _answer_pull(self, connection):
        cluster = self

        class Mirror(_Handler):
            def do_GET(self):
                is_mirrored = self.path.startswith("/v2/mirror/")
                if is_mirrored and self.headers.get("Authorization") != f"Basic {_LOGIN}":
                    self._refuse(HTTPStatus.UNAUTHORIZED, "UNAUTHORIZED")
                    return
                if is_mirrored and f"/manifests/{_TAG}" in self.path:
                    time.sleep(cluster.pull_seconds)
                super().do_GET()

            do_HEAD = do_GET

        with connection, suppress(ConnectionError):
            Mirror(connection, ("node", 0), self.registry)

    def govern(self):
        self.info = self.ready()
        sh = self.sh = Shell(self.kubeconfig)
        self.registry.serve(_BUSYBOX, Serving(only_tag=_TAG))
        self.registry.serve("mirror/shop", Serving())
        self.pull_secret = self.folder / "dockerconfig.json"
        self.pull_secret.write_text(DOCKER_CONFIG)
        api = self.api = self.cleanup.enter_context(closing(self.info.open_api()))
        writer = Writer(api)
        for pool, node in POOLS.items():
            taints = [{"key": "dedicated", "value": pool, "effect": "NoSchedule"}]
            changes = {"metadata": {"labels": {"pool": pool}}, "spec": {"taints": taints}}
            writer.patch(Address("v1", "nodes", None, node), changes)
        self.offer_devices(2)
        self._stamp_namespaces()
        runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
        runtime |= {"metadata": {"name": "accelerated"}, "scheduling": {"nodeSelector": {"pool": "gpu"}}}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mirror"}}
        secret |= {
            "type": "kubernetes.io/dockerconfigjson",
            "stringData": {".dockerconfigjson": DOCKER_CONFIG},
        }
        tenant = {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": "tenant", "labels": {"team": "shop"}},
        }
        sh(chart.installing(chart.SUITE))
        sh("kubectl -n tenant apply -f -", listed([tenant, runtime, secret, _TENANT, *_POLICIES]))
        self.login = sh.kubeconfig_with(
            self.folder / "suite", token=sh.token_of("pending-conformance", "suite")
        )
        sh("kubectl -n tenant wait --for=condition=Available deploy/shop --timeout=120s")
        trial = "kubectl create namespace trial --dry-run=server"
        wait_until(lambda: sh(trial, codes=(0, 1)).returncode, 60, "the policies to take effect")
        self.run = f"conformance run --cluster existing --kubeconfig {self.login}"

    def _stamp_namespaces(self):
        """As Kyverno or a platform's own operator would, a moment after each is made."""
        ended, stamped = threading.Event(), {"default", "kube-system", "kube-public", "kube-node-lease"}
        self.stamps = dict(STAMPS)

        def stamp():
            with closing(self.info.open_api()) as api:
                writer = Writer(api)
                while not ended.wait(0.25):
                    for name in {
                        one["metadata"]["name"] for one in list_raw(api, "/api/v1/namespaces", {})
                    } - stamped:
                        stamped.add(name)
                        for plural, (kind, spec) in list(self.stamps.items()):
                            manifest = {
                                "apiVersion": "v1",
                                "kind": kind,
                                "metadata": {"name": "house"},
                                "spec": spec,
                            }
                            with suppress(ClusterError):
                                writer.create(Address("v1", plural, name, "house"), manifest)

        thread = threading.Thread(target=stamp, daemon=True)
        thread.start()
        self.cleanup.callback(thread.join)
        self.cleanup.callback(ended.set)

    def offer_devices(self, count):
        status = {"status": {key: {DEVICE: str(count)} for key in ("capacity", "allocatable")}}
        Writer(self.api).patch(Address("v1", "nodes", None, POOLS["gpu"]), status, "status")

    @contextmanager
    def pool_cannot_pull(self, pool):
        """Its node loses the setting that leads to the mirror."""
        self._call("mask", REGISTRY_HOSTS_PATH, POOLS[pool])
        try:
            yield
        finally:
            self._call("unmask", REGISTRY_HOSTS_PATH, POOLS[pool])

    @contextmanager
    def storage_stops_provisioning(self):
        """The class `standard` is left to a driver that is not running."""
        working = self.sh.json("kubectl get storageclass standard -o json")
        self.sh("kubectl replace --force -f -", working | {"provisioner": "disks.example.test"})
        try:
            yield
        finally:
            self.sh("kubectl replace --force -f -", working)

    @contextmanager
    def mirror_serving_any_tag(self):
        self.registry.serve(_BUSYBOX, Serving())
        try:
            yield
        finally:
            self.registry.serve(_BUSYBOX, Serving(only_tag=_TAG))

    @contextmanager
    def pulls_taking(self, seconds):
        before, self.pull_seconds = self.pull_seconds, seconds
        try:
            yield
        finally:
            self.pull_seconds = before


@contextmanager
def governed():
    options = Settings(nodes=2, addons=frozenset({Addon.SERVICES, Addon.STORAGE}))
    with provide(Governed, options) as cluster:
        cluster.govern()
        yield cluster
