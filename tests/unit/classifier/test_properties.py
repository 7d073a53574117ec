"""What must hold of any input, tried on generated ones."""

import copy
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from conformance.classifier import Policy, Until, diagnose
from conformance.classifier.model import causes
from conformance.classifier.simulate.fit import fit
from conformance.classifier.simulate.manifests import parse_manifests, requests_as_manifest
from conformance.classifier.stages.messages.scheduler import per_node_causes
from conformance.errors import InputError
from tests.checkout import SAVED
from tests.objects import snapshot_of
from tests.strategies import examples, slots

# In the order of the scheduler's filters.
REASONS = {
    "node(s) were unschedulable": causes.Scheduling.NodesCordoned,
    "node(s) had untolerated taint {team.example/a: b. c}": causes.Scheduling.UntoleratedTaint,
    "node(s) didn't match Pod's node affinity/selector": causes.Scheduling.NoNodeMatchesSelector,
    "node(s) didn't have free ports for the requested pod ports": causes.Scheduling.HostPortInUse,
    "Insufficient vendor.example/gpu": causes.Scheduling.InsufficientResources,
    "node(s) exceed max volume count": causes.Scheduling.VolumeLimit,
    "node(s) didn't match pod topology spread constraints": causes.Scheduling.TopologySpread,
    "node(s) didn't match pod anti-affinity rules": causes.Scheduling.PodAffinity,
}
OBJECTS = json.loads((SAVED / "snapshot-1.json").read_text())["items"]
ODD_TIMES = ("0001-01-01T00:00:00Z", "1970-01-01T00:00:00+05:00", "9999-12-31T23:59:59Z")
ODD_BY_TYPE = {
    str: ("", "0", "-1", "Failed"),
    int: (0, -1, 10**30),
    bool: (True, False),
    list: ([],),
    dict: ({},),
}
NAMES_ITS_FAULT = re.compile(r"\w+ .+ is not as Kubernetes writes it: .* at `\$\.|A time .* calendar")
HISTOGRAMS = st.dictionaries(st.sampled_from(list(REASONS)), st.integers(1, 5000), min_size=1, max_size=4)


@examples(100)
@given(HISTOGRAMS, HISTOGRAMS, st.sampled_from(["", " {}", " {}.", " no new claims to deallocate, {}"]))
def test_the_furthest_filter_is_named_whatever_the_counts_the_order_and_the_tail(stated, preemption, ending):
    def message(counts):
        return f"0/9 nodes are available: {', '.join(f'{n} {reason}' for reason, n in counts.items())}."

    found = per_node_causes(message(stated) + ending.format(f"preemption: {message(preemption)}"))
    assert set(found) == {REASONS[reason] for reason in stated}
    assert found[-1] is REASONS[max(stated, key=list(REASONS).index)]


@examples(20)
@given(st.permutations(OBJECTS))
def test_the_order_of_objects_never_changes_the_answer(shuffled):
    one, other = (diagnose(s, s.newest_time()) for s in map(snapshot_of, (OBJECTS, shuffled)))
    assert one.findings
    assert one == other


@st.composite
def odd_objects(draw):
    objects = copy.deepcopy(OBJECTS)
    fields = [slot for item in objects for slot in slots(item) if slot[1] not in ("kind", "apiVersion")]
    for index in draw(st.lists(st.sampled_from(range(len(fields))), min_size=60, max_size=60, unique=True)):
        holder, key = fields[index]
        is_time = re.fullmatch(r"\d{4}-.*Z", str(holder[key]))
        holder[key] = draw(
            st.sampled_from([None, *(ODD_TIMES if is_time else ODD_BY_TYPE[type(holder[key])])])
        )
    return objects


def answers(objects):
    snapshot = snapshot_of(objects)
    now = snapshot.newest_time()
    too_large = parse_manifests([requests_as_manifest({"cpu": "1k"})], snapshot.scope.namespace or "default")
    completed = diagnose(snapshot, now, Policy(until=Until.COMPLETED))
    return diagnose(snapshot, now), completed, fit(snapshot, now, too_large)


@examples(200)
@given(odd_objects())
def test_odd_objects_get_an_answer_or_their_fault_is_named(objects):
    try:
        ready, completed, fitted = answers(objects)
    except InputError as error:
        assert NAMES_ITS_FAULT.match(str(error))  # noqa: PT017 - only some examples are refused.
    else:
        assert ready.verdict == min((f.verdict for f in ready.findings), key=lambda v: v.rank)
        assert "ok" not in (completed.verdict, fitted.verdict)
