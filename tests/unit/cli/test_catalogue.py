"""Looking into the bundled scenarios, and choosing among them."""

import json

import pytest

from conformance.suite.flags import read_flags
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.selection import select


def test_explain_takes_a_code_or_a_cause(cli):
    assert "CrashLoop" in cli("explain", "workload_crashing").out
    shared = cli("explain", "MissingSecret").out
    assert all(
        word in shared for word in ("WORKLOAD_VOLUME_FAILED", "WORKLOAD_CONFIG_INVALID", "missing-secret-env")
    )


def test_list_shows_tags_and_needs(cli):
    entries = {entry["id"]: entry for entry in json.loads(cli("list", "-o", "json").out)}
    assert len(entries) >= 50
    assert entries["room-is-per-node"]["needs"] == ["disruption", "two-nodes"]
    assert "bad-image " in cli("list", "--tag", "core").out
    assert "private-image" not in cli("list", "--tag", "core").out


def test_shards_hold_each_scenario_once():
    scenarios = select(read_flags({}))
    shards = [select(read_flags({"shard": f"{index}/5"})) for index in range(1, 6)]
    assert sorted(scenario.id for shard in shards for scenario in shard) == sorted(s.id for s in scenarios)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("scenario", load_scenarios(tags=["core"]), ids=lambda scenario: scenario.id)
def test_a_core_scenario_cannot_be_passed_by_one_answer_or_by_answers_in_turn(scenario):
    asked = [
        one for one in scenario.expectations if one.verdict and not (one.grace.length or one.later.length)
    ]
    assert len({one.verdict for one in asked}) > 1
    assert any(one.holds.length for one in asked)
