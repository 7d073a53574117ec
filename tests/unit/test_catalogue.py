"""Looking into the bundled scenarios, and choosing among them."""

import json

from conformance.scenario.loading import load_scenarios
from conformance.scenario.sharding import shard_of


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
    scenarios = load_scenarios()
    shards = [shard_of(scenarios, f"{index}/5") for index in range(1, 6)]
    assert sorted(scenario.id for shard in shards for scenario in shard) == sorted(s.id for s in scenarios)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
