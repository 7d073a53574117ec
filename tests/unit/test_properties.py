"""Seeded random input: scheduler messages, scenario files, and the order of objects."""

import copy
import gzip
import json
import random

import pytest
import yaml

from conformance.classifier import causes, diagnose
from conformance.classifier.messages.scheduler import per_node_causes
from conformance.errors import InputError
from conformance.files import text
from conformance.scenario.harm import why_disruptive
from conformance.scenario.loading import load_scenarios
from conformance.shipped import SCENARIOS
from tests.objects import snapshot_of
from tests.unit.test_odd_objects import OBJECTS

# In the order of the scheduler's filters.
REASONS = {
    "node(s) were unschedulable": causes.NODES_CORDONED,
    "node(s) had untolerated taint {team.example/a: b. c}": causes.UNTOLERATED_TAINT,
    "node(s) didn't match Pod's node affinity/selector": causes.NO_NODE_MATCHES_SELECTOR,
    "node(s) didn't have free ports for the requested pod ports": causes.HOST_PORT_IN_USE,
    "Insufficient vendor.example/gpu": causes.INSUFFICIENT_RESOURCES,
    "node(s) exceed max volume count": causes.VOLUME_LIMIT,
    "node(s) didn't match pod topology spread constraints": causes.TOPOLOGY_SPREAD,
    "node(s) didn't match pod anti-affinity rules": causes.POD_AFFINITY,
}
ODD = (None, "", "${suite.x}", "${suite.cpu:1e9%}", -1, 1.5, True, [], [[]], {}, {"": None}, "a/b/c", "\0")


@pytest.mark.parametrize("seed", range(100))
def test_the_furthest_filter_is_named_whatever_the_counts_the_order_and_the_tail(seed):
    chance = random.Random(seed)

    def histogram(reasons):
        return ", ".join(sorted(f"{chance.randint(1, 5000)} {reason}" for reason in reasons))

    stated = chance.sample(list(REASONS), chance.randint(1, 4))
    tail = f"preemption: 0/9 nodes are available: {histogram(chance.sample(list(REASONS), 2))}."
    ending = chance.choice(["", f" {tail}", f" {tail}.", f" no new claims to deallocate, {tail}"])
    found = per_node_causes(f"0/9 nodes are available: {histogram(stated)}.{ending}")
    assert set(found) == {REASONS[reason] for reason in stated}
    assert found[-1] is REASONS[max(stated, key=list(REASONS).index)]


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("seed", range(150))
def test_a_mangled_scenario_loads_or_is_refused_with_its_place(seed, tmp_path):
    chance = random.Random(seed)
    written = chance.choice(sorted(SCENARIOS.rglob("*.yaml"))).read_text()
    if seed % 3:
        document = yaml.load(written, yaml.CSafeLoader)
        holder, key = chance.choice(list(slots(document)))
        holder[key] = copy.deepcopy(chance.choice(ODD))
        written = json.dumps(document, indent=1)
    else:
        cut = chance.randrange(len(written))
        written = (
            written[:cut]
            + chance.choice(["", "\t", "*a", "? ", "!!x ", "{"])
            + written[cut + chance.randint(0, 40) :]
        )
    (tmp_path / "mine.yaml").write_text(written)
    problem = None
    try:
        (scenario,) = load_scenarios([tmp_path])
        why_disruptive(scenario)
    except InputError as error:
        problem = str(error)
    assert "mine.yaml:" in problem if problem else any(step.expect for _, step in scenario.steps)


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_objects_never_changes_the_answer(seed):
    shuffled = random.Random(seed).sample(OBJECTS, len(OBJECTS))
    one, other = (diagnose(s, s.newest_time()) for s in map(snapshot_of, (OBJECTS, shuffled)))
    assert one.findings
    assert one == other


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_past_the_limit_is_refused(cli, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(text, "MOST_BYTES", 1000)
    (tmp_path / "big").write_bytes(pack(json.dumps({"kind": "List", "items": []}).encode() + b" " * 2000))
    code, _, err = cli("doctor", "--from", tmp_path / "big")
    assert (code, "more than" in err) == (3, True)


def test_a_file_with_no_end_is_refused(cli, monkeypatch):
    monkeypatch.setattr(text, "MOST_BYTES", 1000)
    for command in (("doctor", "--from"), ("lint",), ("fit", "-f"), ("diff", "/dev/zero")):
        assert "more than" in cli(*command, "/dev/zero").err
