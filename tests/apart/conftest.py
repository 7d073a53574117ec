"""The commands as child processes, against one real cluster that was started apart from them."""

import itertools
import os
import signal
import subprocess
from contextlib import closing, suppress

import pytest
import yaml

from conformance.clusters.marks import await_namespace
from conformance.kube.writing import Writer
from conformance.waiting import wait_until
from tests.tooling.faulty_proxy import faulty_proxy
from tests.tooling.shell import Shell
from tests.tooling.standalone import standalone

IMAGE = "registry.test/workload:1"
_NUMBERS = itertools.count()


def pod_spec(image=IMAGE, size=None, **spec):
    container = {"name": "main", "image": image, "resources": size or {}}
    return {"terminationGracePeriodSeconds": 1, "containers": [container], **spec}


def job(name, count=1, **spec):
    template = {"spec": pod_spec(restartPolicy="Never", **spec)}
    fields = {"parallelism": count, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": fields}


def deployment(name, count=1, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    fields = {"replicas": count, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": fields}


def finish(sh, namespace, name):
    """For a Job that was made `finishable`."""
    sh(f"kubectl -n {namespace} annotate pods -l job-name={name} conformance.test/finish=now")


@pytest.fixture(scope="session")
def cluster():
    with standalone(nodes=2) as started:
        started.info = started.ready()
        yield started


@pytest.fixture(scope="session")
def api(cluster):
    with closing(cluster.info.open_api()) as opened:
        yield opened


@pytest.fixture(scope="session")
def sh(cluster):
    """As the cluster's administrator."""
    return Shell(cluster.kubeconfig)


@pytest.fixture(scope="session")
def kubeconfig_for(sh, tmp_path_factory):
    def write(server=None, token=None):
        config = yaml.safe_load(sh("kubectl config view --flatten").stdout)
        if server:
            config["clusters"][0]["cluster"] = {"server": server}
        if token:
            config["users"][0]["user"] = {"token": token}
        path = tmp_path_factory.mktemp("login") / "kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    return write


@pytest.fixture
def ns(sh, api):
    name = f"team-{next(_NUMBERS)}"
    sh(f"kubectl create namespace {name}")
    await_namespace(Writer(api), name, lambda: None)
    yield name
    sh(f"kubectl -n {name} delete jobs,deployments,statefulsets,pods --all --cascade=foreground")


class Started:
    def __init__(self, command, environment, log):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                f"exec {command}",
                shell=True,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A test runner in the background hands SIGINT down as ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._log.read_text()

    def says(self, text):
        wait_until(lambda: text in self.output or self.process.poll() is not None, 180, repr(text))
        assert text in self.output

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def wait(self):
        code = self.process.wait(300)
        assert "Traceback" not in self.output
        return code


@pytest.fixture
def start(sh, tmp_path):
    """Runs a command in the background."""
    started = []

    def run(command):
        environment = sh.environment | {"TMPDIR": str(tmp_path)}
        started.append(Started(command, environment, tmp_path / f"{len(started)}.log"))
        return started[-1]

    yield run
    for one in started:
        if one.process.poll() is None:
            one.signal(signal.SIGKILL)
        one.process.wait()
        print(one.output)


@pytest.fixture
def proxy(cluster, kubeconfig_for):
    with faulty_proxy(cluster.info.login) as started:
        started.kubeconfig = kubeconfig_for(server=started.url)
        yield started


@pytest.fixture
def seats(sh, ns):
    """An extended resource of the test's own, of which node1 has four."""
    name = f"conformance.test/{ns}"
    patch = "kubectl patch node node1 --subresource=status --type=merge --patch-file=/dev/stdin"
    sh(patch, {"status": {"capacity": {name: "4"}, "allocatable": {name: "4"}}})
    yield lambda count: {"limits": {name: count}}
    sh(patch, {"status": {"capacity": {name: None}, "allocatable": {name: None}}})
