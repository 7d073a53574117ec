"""Fresh readings of one namespace, with the kinds that a selection needs."""

from conformance.classifier import Snapshot
from conformance.classifier.model.kinds import CLAIM
from conformance.classifier.model.workloads import BUILT_IN, POD
from conformance.errors import ClusterError, InputError
from conformance.kube.client import Api
from conformance.kube.served import resolve_targets, unknown_kinds
from conformance.kube.snapshots import read_snapshot
from conformance.watch.selection import Selection


class Reader:
    def __init__(self, api: Api, selection: Selection) -> None:
        self.api, self.selection = api, selection
        self.namespace = selection.namespace or api.default_namespace
        selection.targets = resolve_targets(api, selection.targets)
        self.kinds = unknown_kinds(api, selection.targets)
        if selection.is_open or selection.claims:
            self.kinds.append(CLAIM)

    def read(self) -> Snapshot:
        return read_snapshot(self.api, self.namespace, also=self.kinds, look_up=True)

    def read_first(self, may_be_absent: bool) -> Snapshot:
        """`may_be_absent` is for a namespace that is yet to be created."""
        try:
            snapshot = self.read()
        except InputError:
            if not may_be_absent:
                raise
            return Snapshot(())
        refused = sorted(snapshot.scope.refused & {kind.resource for kind in (POD, *BUILT_IN)})
        if self.selection.searches and refused:
            raise ClusterError(
                f"These credentials may not list {', '.join(refused)}, so a workload could be missed."
                " Name each one as KIND/NAME, or ask for the `view` role."
            )
        return snapshot
