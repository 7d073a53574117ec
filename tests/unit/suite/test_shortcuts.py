"""What a run spares its cluster, and where it must not."""

from contextlib import closing
from dataclasses import replace

import pytest

from conformance.classifier.model.kinds import KINDS, QUOTA
from conformance.classifier.model.objects import ResourceQuota
from conformance.kube.client import Api
from conformance.kube.kubeconfig import connect
from conformance.kube.snapshots import read_snapshot
from conformance.kube.writing import Writer
from conformance.suite.plugin.request import ClusterRequest, ClusterSize
from conformance.suite.providers.namespaces import remove_pods
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.settings import Addon
from conformance.suite.steps.base import Need
from tests.objects import node, service
from tests.unit.fake_cluster import FakeCluster

IDLE = service("idle", cpu="0")
NAMESPACE = IDLE["metadata"]["namespace"]


@pytest.fixture
def api(server):
    with (
        closing(FakeCluster(server, node(), IDLE, service("sized", cpu="100m"))),
        closing(Api(connect(None))) as found,
    ):
        yield found


def test_a_kind_that_is_known_to_be_absent_counts_as_read_and_is_not_listed(api, server):
    snapshot = read_snapshot(api, NAMESPACE, absent=[QUOTA])
    assert snapshot.has(ResourceQuota)
    listed = {kind for kind in KINDS if any(f"/{kind.plural}?" in path for path in server.paths)}
    assert {kind for kind in KINDS if not kind.on_demand} - listed == {QUOTA}


@pytest.mark.parametrize(("hurry", "idle_grace"), [(True, 0), (False, 1)])
def test_a_pod_that_holds_room_is_never_forced_out(api, monkeypatch, hurry, idle_grace):
    graces = {}
    monkeypatch.setattr(Writer, "delete", lambda _self, address, grace: graces.update({address.name: grace}))
    remove_pods(api, NAMESPACE, hurry)
    assert graces == {"idle": idle_grace, "sized": 1}


def test_the_spare_cluster_is_fitted_to_the_scenarios_that_run_alone():
    catalogue = {one.id: one for one in load_scenarios()}
    request = ClusterRequest.of(catalogue, True)
    assert (request.main.nodes, Addon.SERVICES in request.main.addons) == (2, True)
    assert request.spare == ClusterSize(1, frozenset())

    demanding = replace(catalogue["service-and-dns"], needs=frozenset({Need.NODE_TO_ITSELF, Need.TWO_NODES}))
    request = ClusterRequest.of(catalogue | {"demanding": demanding}, True)
    assert request.spare == ClusterSize(2, frozenset({Addon.SERVICES}))
