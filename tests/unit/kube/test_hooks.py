"""A hook's exit code and log outlive the hook."""

import threading
from contextlib import contextmanager

import pytest

from conformance.kube.hooks import HookWatcher
from conformance.kube.kubeconfig import connected
from conformance.suite.timeouts import wait_until
from tests.objects import bound, ended, running, thing
from tests.unit.fake_cluster import FakeCluster

HOOK = thing("Job", "migrate", meta={"annotations": {"helm.sh/hook": "pre-install"}})


def pod(state, phase, name="migrate-a", owner=HOOK, age="1h"):
    return bound(name, state, owner=owner, age=age, restartPolicy="Never", status={"phase": phase})


@contextmanager
def watching(server, *earlier, only_while_it_runs=False):
    cluster, asked = FakeCluster(server, *earlier), threading.Event()

    def answer(request):
        if "/log?" not in request.path:
            return cluster.answer(request)
        asked.set()
        is_gone = only_while_it_runs and "follow=true" not in request.path
        return (404, "gone") if is_gone else (200, "no such table\n")

    server.answer = answer
    with connected(None, None) as api, HookWatcher(api, "team") as watcher:
        yield cluster, watcher, asked
    cluster.close()


@pytest.mark.parametrize("only_while_it_runs", [False, True])
def test_a_deleted_hook_leaves_its_exit_code_and_log(server, only_while_it_runs):
    with watching(server, only_while_it_runs=only_while_it_runs) as (cluster, watcher, asked):
        if only_while_it_runs:
            cluster.put(HOOK, pod(running(), "Running"))
            assert asked.wait(20)
        failed = pod(ended(code=7), "Failed")
        cluster.put(failed, HOOK)
        cluster.delete(HOOK, failed)
        (failure,) = wait_until(lambda: [one for one in watcher.failures() if one.logs[0].lines], 20, "it")
    assert (failure.finding.name, failure.finding.cause) == ("migrate", "JobFailed")
    assert "exit code 7" in failure.finding.evidence[-1]
    assert failure.logs[0].lines == ("no such table",)


def test_an_earlier_hook_a_plain_job_and_a_try_that_was_made_good_are_no_failures(server):
    old, plain, last = (
        thing("Job", name, meta=HOOK["metadata"] | {"name": name, "uid": name}) for name in "abc"
    )
    del plain["metadata"]["annotations"]
    with watching(server, old, pod(ended(), "Failed", "a-1", old)) as (cluster, watcher, _):
        cluster.put(plain, pod(ended(), "Failed", "b-1", plain), HOOK, pod(ended(), "Failed"))
        cluster.put(pod(ended(code=0), "Succeeded", "migrate-b", age="1m"))
        cluster.put(last, pod(ended(), "Failed", "c-1", last))
        wait_until(lambda: "c" in [one.finding.name for one in watcher.failures()], 20, "the last hook")
        assert [one.finding.name for one in watcher.failures()] == ["c"]
