"""Every node is tried within the house rules, even under a quota of fewer pods than the check would use."""

from tests.checkout import bundled
from tests.tooling.existing import results


def test_each_pools_node_is_tried_under_a_small_quota(governed, sh, run, tmp_path, monkeypatch):
    monkeypatch.setattr(governed, "stamps", {"resourcequotas": ("ResourceQuota", {"hard": {"pods": "3"}})})
    sh(f"{run} {bundled('every-node')} --report-dir {tmp_path}")
    nodes = results(tmp_path)["every-node"]["nodes"]
    assert [(one["pool"], one["outcome"], one.get("why")) for one in nodes] == [
        ("general", "passed", None),
        ("gpu", "passed", None),
    ]
