"""The workloads of an existing cluster's other users, for a run's report."""

from contextlib import closing

from conformance.classifier.model.demand import NAMESPACE
from conformance.errors import ConformanceError
from conformance.kube.snapshots import read_snapshot
from conformance.report.tenants import Tenants, judge_tenants
from conformance.suite.providers.base import ClusterInfo


def read_tenants(cluster: ClusterInfo) -> Tenants | None:
    """The scenarios can run even if these cannot be read."""
    if not cluster.tenancy:
        return None
    try:
        with closing(cluster.open_api()) as api:
            return judge_tenants(read_snapshot(api, None, also=[NAMESPACE]), with_facts=False)
    except ConformanceError as error:
        return Tenants(error=str(error).partition("\n")[0])
