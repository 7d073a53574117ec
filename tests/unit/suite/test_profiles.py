"""A profile's file, and what it does to the selection."""

import datetime

import pytest

from conformance.errors import InputError
from conformance.suite.flags import read_flags
from conformance.suite.plugin.waivers import is_required, waivers_of
from conformance.suite.scenario.profile_file import load_profile
from conformance.suite.selection import select

WHOLE = """\
format: 1
namespace: {labels: {team: platform}, annotations: {}}
pod:
  labels: {cost-center: "42"}
  tolerations: [{key: dedicated, operator: Exists}]
  nodeSelector: {}
  runAsUser: null
resources:
  requests: {cpu: 10m, memory: 16Mi}
  limits: {cpu: 1, memory: 64Mi}
pullSecret: ./login.json
pools:
  gpu: {nodeSelector: {pool: gpu}, tolerations: [{key: nvidia.com/gpu, operator: Exists}]}
  web: {nodeSelector: {pool: web}}
waivers:
  - {scenario: "a[gpu]", reason: Kyverno enforces this here, expires: 2027-06-30}
"""


@pytest.fixture
def written(tmp_path):
    (tmp_path / "login.json").write_text('{"auths": {"mirror.test": {"auth": "aHVudGVyMg=="}}}')
    (tmp_path / "broken.json").write_text('{"auths": hunter2')
    (tmp_path / "scenarios").mkdir()
    for name, tags in (("a", "[pool]"), ("b", "[other]")):
        text = f"title: t\ntags: {tags}\nsteps: [expect: {{verdict: ok}}]"
        (tmp_path / f"scenarios/{name}.yaml").write_text(text)

    def write(text):
        (tmp_path / "profile.yaml").write_text(text)
        return tmp_path / "profile.yaml"

    return write


def test_every_key_is_read_and_none_is_needed(written, tmp_path):
    profile = load_profile(written(WHOLE))
    assert (profile.pod.run_as_user, profile.pull_secret) == (None, str(tmp_path / "login.json"))
    assert profile.waivers[0].expires == datetime.date(2027, 6, 30)
    assert [one["key"] for one in profile.placement("gpu")[1]] == ["dedicated", "nvidia.com/gpu"]
    assert not load_profile(written("# nothing yet\n")).pools


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("pod:\n  lables: {}", ":2: 'lables' is not a key here. Did you mean 'labels'?"),
        ("pod:\n  labels:\n    cost: 42", ":3: 'cost' must be text"),
        ("pod:\n  labels:\n    cost: a b", ":3: 'a b' is not a valid value"),
        ("pools:\n  gpu:\n    selector: {}", ":3: 'selector' is not a key here"),
        ("pools:\n  gpu: {nodeSelector: {}}", ":2: This selects every node"),
        ("resources:\n  requests: {cpu: 2}\n  limits: {cpu: 1}", ":3: 1 is less than the request"),
        ("resources:\n  limits: {memory: 1GB}", ":2: "),
        ("waivers:\n  - {scenario: a}", ":2: In 'waivers': Missing required field 'reason'"),
        ("\npullSecret: absent.json", ":2: Cannot read the pull secret"),
        ("pullSecret: broken.json", "holds no login"),
        ("format: 2", ":1: This release reads format 1"),
        ("- a", ":1: A profile is one YAML mapping"),
    ],
)
def test_a_mistake_is_refused_with_its_line(written, text, said):
    with pytest.raises(InputError) as error:
        load_profile(written(text))
    assert said in str(error.value)
    assert "hunter2" not in str(error.value)


def test_pools_and_repeats_multiply_the_scenarios(written, tmp_path):
    settings = read_flags(
        {
            "profile_path": str(written(WHOLE)),
            "repeat": "2",
            "require": ["pool"],
            "scenarios": [tmp_path / "scenarios"],
        }
    )
    found = select(settings)
    assert [one.test_id for one in found] == ["a[gpu]", "a[web]", "b", "a[gpu]#2", "a[web]#2", "b#2"]
    assert [(one.id, one.base_id) for one in found[3:5]] == [("a[gpu]", "a"), ("a[web]", "a")]
    assert [is_required(one, settings) for one in found[:3]] == [True, True, False]
    assert [len(waivers_of(one, settings)) for one in found[:3]] == [1, 0, 0]


def test_a_requirement_that_matches_nothing_is_refused(written, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'other'"):
        select(read_flags({"require": ["othr"], "scenarios": [tmp_path / "scenarios"]}))
