"""Drains cases on a real control plane, and plays their kubelets. It reads only raw objects.

All cases move in rounds, of one listing each. A case is at rest once every controller's own status shows
that it has caught up, and the scheduler has refused each waiting pod with the cluster as it now is.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from conformance.errors import ClusterError
from conformance.kube.client import ApiError
from conformance.kube.eviction import evict
from conformance.kube.listing import collection_path, list_raw
from conformance.kube.threads import map_at_once
from conformance.suite.providers.namespaces import await_namespace
from conformance.suite.timeouts import wait_until
from tests.oracle.bench import Bench
from tests.oracle.drain_cases import PRIORITY_CLASS

SECONDS = 120
LISTS = {
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "PodDisruptionBudget": "policy/v1",
    "ResourceQuota": "v1",
    "Pod": "v1",
}


class Truth(NamedTuple):
    drain_ends: bool
    # The workloads that have fewer pods on nodes than they had.
    short: frozenset
    # The same once the budgets that hung the drain are deleted, and it has gone on to its end.
    short_if_forced: frozenset


def name_of(item):
    return item["metadata"]["name"]


def uid_of(item):
    return item["metadata"]["uid"]


def app_of(pod):
    return pod["metadata"]["labels"]["app"]


def node_of(pod):
    return pod["spec"].get("nodeName")


def owner_of(item):
    return next(iter(item["metadata"].get("ownerReferences", ())), {})


def condition(item, name):
    return next((one for one in item["status"].get("conditions") or () if one["type"] == name), {})


def is_ready(pod):
    return condition(pod, "Ready").get("status") == "True"


def bound_counts(state):
    return Counter(app_of(pod) for pod in state["Pod"] if node_of(pod))


class DrainBench(Bench):
    def __init__(self, api, cases):
        # With no version, its wait for the scheduler covers nodes and pods alone.
        super().__init__(api, ())
        self.cases, self.states, self.pokes = cases, {}, count()

    def each(self, act, cases=None):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(act, self.cases if cases is None else cases))

    def furnish_all(self):
        await_namespace(self.writer, "default")
        self.create(PRIORITY_CLASS)
        self.each(self._lay_ground)
        self._await_lull()
        wait_until(self._is_ground_ready, SECONDS, "nodes, accounts and claims")
        self.await_scheduler()
        self.each(lambda case: list(map(self.create, case.workloads)))
        crowded = self.cases
        while crowded:
            self.settle(crowded)
            crowded = [case for case in crowded if self._scale_to_fit(case)]
        self.each(lambda case: case.age(self, sorted(self.states[case]["Pod"], key=name_of)))
        self.settle(self.cases)

    def _lay_ground(self, case):
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": case.name}}
        for item in (namespace, *case.nodes, *case.storage):
            self.writer.create(self.address(item), item)

    def _is_ground_ready(self):
        def listed(plural):
            return list_raw(self.api, f"/api/v1/{plural}", {})

        return (
            not any(node["spec"].get("taints") for node in listed("nodes"))
            and all(claim["status"]["phase"] == "Bound" for claim in listed("persistentvolumeclaims"))
            and {one["metadata"]["namespace"] for one in listed("serviceaccounts")}
            >= {case.name for case in self.cases}
        )

    def _scale_to_fit(self, case):
        """So that any pod that waits after the drain does so because of it."""
        state = self.states[case]
        crowded = {app_of(pod) for pod in state["Pod"] if not node_of(pod)}
        for workload in (one for one in case.workloads if name_of(one) in crowded):
            replicas = bound_counts(state)[name_of(workload)]
            self.writer.patch(self.address(workload), {"spec": {"replicas": replicas}})
        return bool(crowded)

    def drain_all(self):
        """As `kubectl drain --ignore-daemonsets --delete-emptydir-data --force`, which retries for ever."""
        before = {case: bound_counts(self.states[case]) for case in self.cases}

        def left(case):
            pods = (pod for pod in self.states[case]["Pod"] if owner_of(pod).get("kind") != "DaemonSet")
            return [pod for pod in pods if node_of(pod) in case.drained]

        def cordon(case):
            for node in (node for node in case.nodes if name_of(node) in case.drained):
                self.writer.patch(self.address(node), {"spec": {"unschedulable": True}})

        def evict_some(case):
            pods = [pod for pod in left(case) if "deletionTimestamp" not in pod["metadata"]]
            case.random.shuffle(pods)
            return None in [evict(self.api, case.name, name_of(pod), uid_of(pod)) for pod in pods]

        def drop_budgets(case):
            for budget in self.states[case]["PodDisruptionBudget"]:
                self.writer.delete(self.address(budget))

        def short(case):
            return frozenset(before[case] - bound_counts(self.states[case]))

        self.each(cordon)
        self.await_scheduler()
        self.settle(self.cases, evict_some)
        hung, first = list(filter(left, self.cases)), {case: short(case) for case in self.cases}
        self.each(drop_budgets, hung)
        self.settle(hung, evict_some)
        assert not any(map(left, hung)), "Something other than a budget has refused an eviction."
        return {case: Truth(case not in hung, first[case], short(case)) for case in self.cases}

    def settle(self, cases, act=lambda _case: False):
        """`act` is called in each round, and says whether it changed anything."""
        moving, last, retried = list(cases), {}, {}

        def is_at_rest(case):
            state = self.states[case]
            has_acted = self._play_kubelets(case, state) | act(case)
            pods = {(uid_of(pod), node_of(pod), is_ready(pod)) for pod in state["Pod"]}
            # The kinds are not listed at one moment, so two rounds must agree.
            was, last[case] = last.get(case), None if has_acted or _is_behind(state) else pods
            if was is None or was != last[case] or not self._has_counted(state):
                return False
            if not all(self._is_complete(one, state) for one in _pod_makers(state)):
                return False
            bound = {pod for pod in pods if pod[1]}
            was_retried, retried[case] = retried.get(case) == bound, bound
            return was_retried or not self._renew_waiting_pods(state)

        def play_round():
            self._await_lull()
            self._read(moving)
            moving[:] = [
                c for c, rests in zip(moving, self.each(is_at_rest, moving), strict=True) if not rests
            ]
            return not moving

        try:
            wait_until(lambda: not moving or play_round(), SECONDS, "the cases to come to rest")
        except ClusterError as error:
            error.add_note(f"These did not: {[case.name for case in moving]}")
            raise

    def _await_lull(self):
        """It proves nothing, but a listing made while the controllers are busy would only slow them."""
        versions = [None]

        def is_unchanged():
            versions.append(self.api.get("/api/v1/events", {"limit": "1"})["metadata"]["resourceVersion"])
            return versions[-1] == versions[-2]

        wait_until(is_unchanged, SECONDS, "a lull")

    def _read(self, cases):
        query = {"labelSelector": f"case in ({','.join(case.name for case in cases)})"}
        paths = [collection_path(version, f"{kind.lower()}s", None) for kind, version in LISTS.items()]
        found = {case.name: {kind: [] for kind in LISTS} for case in cases}
        lists = map_at_once(lambda path: self.api.get(path, query)["items"], paths)
        for (kind, version), items in zip(LISTS.items(), lists, strict=True):
            for item in items:
                found[item["metadata"]["namespace"]][kind].append(
                    item | {"apiVersion": version, "kind": kind}
                )
        self.states |= {case: found[case.name] for case in cases}

    def _play_kubelets(self, case, state):
        has_acted = False
        for pod in filter(node_of, state["Pod"]):
            is_new = pod["status"]["phase"] == "Pending"
            if is_new and _replaces(pod, case.relapsing.get(app_of(pod)), state):
                del case.relapsing[app_of(pod)]
                case.sick_pods.add(uid_of(pod))
            is_sick = uid_of(pod) in case.sick_pods
            if "deletionTimestamp" in pod["metadata"]:
                self.writer.delete(self.address(pod), 0, uid_of(pod))
            elif is_new or (is_sick and is_ready(pod)):
                # It may have been preempted since it was listed.
                with suppress(ApiError):
                    changes = {"metadata": {"uid": uid_of(pod)}, "status": _running(pod, not is_sick)}
                    self.writer.patch(self.address(pod), changes, "status")
            else:
                continue
            has_acted = True
        return has_acted

    def _has_counted(self, state):
        ready = Counter(app_of(pod) for pod in state["Pod"] if is_ready(pod))
        # A pod's change reaches only one of its budgets.
        for budget in state["PodDisruptionBudget"]:
            if _is_stale(budget, ready):
                self._poke(budget)
                return False
        # A creation that fails after admission stays in a quota's count until its spec changes.
        for quota in state["ResourceQuota"]:
            if quota["status"].get("used", {}).get("pods") != str(len(state["Pod"])):
                self.writer.patch(self.address(quota), {"spec": {"hard": {"secrets": str(next(self.pokes))}}})
                return False
        return True

    def _is_complete(self, maker, state):
        """Whether it has made every pod that it can. If not it may be backing off, and is woken."""
        pods = [pod for pod in state["Pod"] if owner_of(pod).get("uid") == uid_of(maker)]
        wanted = maker["spec"].get("replicas", maker["status"].get("desiredNumberScheduled"))
        # A DaemonSet's pod stays on a node that has been tainted since.
        wanted += maker["status"].get("numberMisscheduled", 0)
        if len(pods) == wanted:
            return True
        if len(pods) < wanted:
            missing = next(n for n in count() if f"{name_of(maker)}-{n}" not in map(name_of, pods))
            if _waits_its_turn(maker, missing, state) or self._is_refused(maker):
                return True
        self._poke(maker)
        return False

    def _poke(self, item):
        self.writer.patch(self.address(item), {"metadata": {"annotations": {"poke": str(next(self.pokes))}}})

    def _is_refused(self, maker):
        namespace, spec = maker["metadata"]["namespace"], maker["spec"]
        if spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("partition"):
            revision = maker["status"]["currentRevision"]
            spec = self.api.get(f"/apis/apps/v1/namespaces/{namespace}/controllerrevisions/{revision}")
            spec = spec["data"]["spec"]
        metadata = {"name": "trial", "namespace": namespace}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec["template"]["spec"]}
        try:
            self.writer.create(self.address(pod), pod, dry_run=True)
        except ApiError as error:
            if error.status not in (403, 422):
                raise
            return True
        return False

    def _renew_waiting_pods(self, state):
        """An old refusal may be stale. The scheduler's first answer to a new pod is not."""
        sets = {uid_of(one): one for one in state["StatefulSet"]}
        waiting = [
            pod
            for pod in state["Pod"]
            if not node_of(pod)
            if not (maker := sets.get(owner_of(pod).get("uid")))
            or not _waits_its_turn(maker, int(name_of(pod).rpartition("-")[2]), state)
        ]
        for pod in waiting:
            self.writer.delete(self.address(pod), 0, uid_of(pod))
        return bool(waiting)


def _replaces(pod, old, state):
    live = {uid_of(one) for one in state["Pod"] if "deletionTimestamp" not in one["metadata"]}
    is_numbered = owner_of(pod).get("kind") == "StatefulSet"
    return old and uid_of(old) not in live and (name_of(pod) == name_of(old) or not is_numbered)


def _pod_makers(state):
    return *state["ReplicaSet"], *state["StatefulSet"], *state["DaemonSet"]


def _waits_its_turn(maker, ordinal, state):
    earlier = {f"{name_of(maker)}-{number}" for number in range(ordinal)}
    ready = {name_of(pod) for pod in state["Pod"] if is_ready(pod)}
    return maker["spec"].get("podManagementPolicy") == "OrderedReady" and not earlier <= ready


def _is_behind(state):
    """Whether a controller or the scheduler shows that it has work left."""
    tracked = (*state["Deployment"], *_pod_makers(state), *state["PodDisruptionBudget"])
    delegated = {owner_of(one).get("name"): one["spec"]["replicas"] for one in state["ReplicaSet"]}
    waiting = [pod for pod in state["Pod"] if not node_of(pod)]
    return (
        any(
            one["status"].get("observedGeneration") != one["metadata"]["generation"] and not _has_failed(one)
            for one in tracked
        )
        or any(delegated.get(name_of(one)) != one["spec"]["replicas"] for one in state["Deployment"])
        or any(
            not condition(pod, "PodScheduled") or pod["status"].get("nominatedNodeName") for pod in waiting
        )
    )


def _has_failed(budget):
    """As one does that needs the scale of a DaemonSet."""
    return condition(budget, "DisruptionAllowed").get("reason") == "SyncFailed"


def _is_stale(budget, ready):
    app, status = budget["spec"]["selector"].get("matchLabels", {}).get("app"), budget["status"]
    healthy = ready[app] if app else ready.total()
    return not _has_failed(budget) and (status.get("disruptedPods") or status["currentHealthy"] != healthy)


def _running(pod, is_healthy):
    since = pod["metadata"]["creationTimestamp"]
    container = {"name": "main", "image": "a", "imageID": "", "restartCount": 0, "ready": is_healthy}
    conditions = {"PodScheduled": True, "ContainersReady": is_healthy, "Ready": is_healthy}
    return {
        "phase": "Running",
        "conditions": [
            {"type": name, "status": str(holds), "lastTransitionTime": since}
            for name, holds in conditions.items()
        ],
        "containerStatuses": [container | {"started": True, "state": {"running": {"startedAt": since}}}],
    }
