"""What an object of any kind reports of itself. The specimens are in the YAML files beside this one."""

from pathlib import Path
from textwrap import indent

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.classifier.status import State
from conformance.classifier.status.rules import read_object
from conformance.errors import InputError
from conformance.files.rules import SHIPPED, load_rules

SPECIMENS = {
    f"{path.stem}: {name}": specimen
    for path in sorted(Path(__file__).parent.glob("*.yaml"))
    for name, specimen in yaml.safe_load(path.read_text()).items()
}


def condition(text):
    text, _, minute = text.partition(" @")
    name, status, *reason = text.replace("=", " ").split()
    time = f"2026-01-01T00:{minute:0>2}:00Z"
    return {"type": name, "status": status, "reason": "".join(reason), "lastTransitionTime": time}


def built(specimen):
    group, _, kind = specimen.get("kind", "Database").rpartition("/")
    metadata = {"generation": 2, "creationTimestamp": "2026-01-01T00:00:00Z"} | specimen.get("metadata", {})
    raw = {"apiVersion": f"{group or 'example.test'}/v1", "kind": kind, "metadata": metadata}
    raw |= {part: specimen[part] for part in ("spec", "status") if part in specimen}
    if "conditions" in specimen:
        raw["status"] = raw.get("status", {}) | {"conditions": list(map(condition, specimen["conditions"]))}
    return raw


def rules_in(folder, text):
    (path := folder / "rules.yaml").write_text(text)
    return load_rules([path])


@pytest.mark.parametrize("specimen", SPECIMENS.values(), ids=SPECIMENS)
def test_specimen(specimen, tmp_path):
    raw, rules = built(specimen), load_rules()
    if rule := specimen.get("rule"):
        rules = rules_in(tmp_path, yaml.dump([{"apiVersion": raw["apiVersion"], "kind": raw["kind"]} | rule]))
    found = read_object(raw, rules, specimen.get("hasStatus"))
    assert ("failed for good" if found.has_failed_for_good else found.state.value) == specimen["is"]
    assert specimen.get("says", "") in str(found)
    assert (found.reason == "RuleError") <= ("rule" in specimen)
    if "since" in specimen:
        assert found.since.isoformat() == f"2026-01-01T00:{specimen['since']:02}:00+00:00"


def test_every_shipped_rule_has_a_specimen_that_is_current():
    shipped = {
        f"{path.stem}/{rule['kind']}"
        for path in SHIPPED.iterdir()
        for rule in yaml.safe_load(path.read_text())
    }
    current = (
        one for name, one in SPECIMENS.items() if name.startswith("shipped") and one["is"] == "current"
    )
    assert {one["kind"] for one in current} == shipped


NAMES = st.sampled_from(
    [
        "conditions",
        "type",
        "status",
        "phase",
        "error",
        "ready",
        "replicas",
        "readyReplicas",
        "lastTransitionTime",
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 2**70, 1.5, "", "Ready", "True", "²", "0000-00-00"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.sampled_from(["Database", "argoproj.io/Rollout"]), VALUES, VALUES)
def test_any_shape_is_read_and_is_not_current_once_deleted(kind, spec, status):
    raw = built({"kind": kind, "spec": spec, "status": status})
    assert read_object(raw, load_rules()).since.tzinfo
    raw["metadata"]["deletionTimestamp"] = "soon"
    assert read_object(raw, load_rules()).state is not State.CURRENT


HEAD = "- apiVersion: example.test/v1\n  kind: Database\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "  current: status.phase ==", "3: current is not valid CEL: Syntax error"),
        (
            HEAD + "  current: 'true'\n  inprogress: x",
            "4: A rule has no key 'inprogress'. Did you mean 'inProgress'",
        ),
        (HEAD + "  failed: 'true'", "1: This rule has no current"),
        (HEAD + "  current:", "3: current must be text"),
        (HEAD + "  current: !has(status.error)", "3: This .*put quotes around it"),
        (HEAD + "  current: a ? b : c", "3: This is not valid YAML"),
        (f"{HEAD}  current: a\n" * 2, "4: Database already has a rule"),
        ("- apiVersion: example.test\n  kind: A\n  current: a", "1: apiVersion needs a group and a version"),
        ("- Database", "1: A rule file is a list"),
        ("# none", "1: This file has no rules"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=rf"rules\.yaml:{message}"):
        rules_in(tmp_path, text)


def test_rules_may_stand_in_a_kustomization(tmp_path):
    text = f"kind: Kustomization\nspec:\n  healthCheckExprs:\n{indent(HEAD, '  ')}    current: a"
    assert rules_in(tmp_path, text)("example.test", "Database").origin.endswith("rules.yaml:4")
