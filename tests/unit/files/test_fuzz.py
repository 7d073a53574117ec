"""Each parser of ours, on input that is nearly right. FUZZ_FACTOR=100 tries a hundred times as much."""

import copy
import inspect
import json
import os
import pkgutil
import re
from contextlib import suppress
from decimal import ROUND_UP, Decimal, localcontext
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import conformance
from conformance.classifier.model import causes
from conformance.classifier.model.quantity import format_amount, parse_quantity
from conformance.classifier.stages import messages
from conformance.errors import InputError
from conformance.files import load_snapshot
from conformance.files.yaml_loader import load_yaml, yaml_documents
from conformance.suite import SCENARIOS
from conformance.suite.scenario.loading import load_scenarios
from conformance.suite.scenario.profile_file import load_profile
from conformance.suite.support import why_disruptive
from tests.objects import judged
from tests.strategies import examples, slots
from tests.unit.classifier import test_messages
from tests.unit.files.test_bundles import as_tar, as_tgz, as_zip, support_bundle
from tests.unit.pastes import MISHAPS, STUCK

ODD_VALUES = (
    *(None, True, -1, 0, 1.5, 10**30, [], [[]], [None], {}, {"": None}, {"a": {"b": []}}),
    *("", " ", "a/b/c", "\0", "a\nb", "~", "~nobody/x", "..", "1e999", "٣", "x" * 300, "9999-99-99"),
    *("${suite.x}", "${suite.cpu:1e9%}", "${var.x}", "${matrix.}", "${var.list}", "${", "999999h"),
)
ODD_WORDS = (
    *("", "0", "-1", "9" * 5000, "1e999", "1.2.3", "٣", "NaN", "999999y", "<unknown>", "<none>", "%s"),
    *"\n\t\0\"'\\,=/(){[",
    *(": ", "*a", "&a ", "? ", "!!x ", "- "),
    *("Mon, 01 Jan 0001 00:00:00 +0000", "Fri, 31 Dec 9999 23:59:59 -2359", "\nName: a\n", "\nEvents:\n"),
)


def fuzz(count):
    return examples(count * int(os.environ.get("FUZZ_FACTOR", "1")))


@st.composite
def mangled_text(draw, texts):
    """Numbers are what a parser computes with, so they are hit more often than other words."""
    words = re.findall(r"\d+|\w+|\s+|.", draw(texts)) or [""]
    numbers = [place for place, word in enumerate(words) if word.isdigit()] or [0]
    places = st.integers(0, len(words) - 1) | st.sampled_from(numbers)
    for place in draw(st.lists(places, min_size=1, max_size=3)):
        width = min(draw(st.sampled_from([1, 1, 1, 3, 30])), len(words) - place)
        words[place : place + width] = [draw(st.sampled_from(ODD_WORDS)), *[""] * (width - 1)]
    return "".join(words)


@st.composite
def mangled_values(draw, texts):
    document = yaml.load(draw(texts), yaml.CSafeLoader)
    holder, key = draw(st.sampled_from(list(slots(document))))
    holder[key] = draw(st.sampled_from(ODD_VALUES))
    return json.dumps(document, indent=1, default=str)


def mangled_yaml(texts):
    return mangled_values(texts) | mangled_text(texts)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "mine.yaml"


def loaded(load, file, text):
    """None if it is refused, which must be on one line that gives the place."""
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    try:
        return load(file)
    except InputError as error:
        problem = str(error)
    assert re.fullmatch(r".*mine\.yaml:.*", problem)
    return None


WITH_VARIABLES = """
format: 1
title: It has ${matrix.replicas} replicas
tags: [mine]
vars: {name: web, list: [1], ready: true}
matrix: {replicas: [1, 3]}
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: "${var.name}"}, spec: {containers: [{name: a}]}}
  - expect: {until: ready, verdict: ok, within: 1m, giveUpAfter: 10s}
  - assert: {object: "Deployment/${var.name}", matches: {status: {readyReplicas: "${matrix.replicas}"}}}
  - run: [sh, -c, "echo ${var.ready}"]
"""
PROFILE = """
format: 1
namespace: {labels: {team: a}, annotations: {a.test/b: c}}
pod:
  labels: {cost-center: "42"}
  tolerations: [{key: dedicated, operator: Exists, effect: NoSchedule}]
  nodeSelector: {a: b}
  runAsUser: 1000
resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 1, memory: 64Mi}}
pullSecret: login.json
pools: {gpu: {nodeSelector: {pool: gpu}, tolerations: [{key: gpu, value: "1"}]}}
waivers: [{scenario: pod-security, reason: Another tool enforces it, expires: 2027-06-30}]
"""
BUNDLED = st.sampled_from(sorted(SCENARIOS.rglob("*.yaml"))).map(Path.read_text)


@pytest.fixture(scope="module", autouse=True)
def _the_originals_load(file):
    file.with_name("login.json").write_text('{"auths": {"a.test": {"auth": "YTpi"}}}')
    file.write_text(PROFILE)
    assert load_profile(file).pools
    file.write_text(WITH_VARIABLES)
    assert len(load_scenarios([file])) == 2


@fuzz(150)
@given(text=mangled_yaml(BUNDLED | st.just(WITH_VARIABLES)))
def test_a_scenario_loads_or_is_refused_with_its_place(file, text):
    for scenario in loaded(lambda path: load_scenarios([path]), file, text) or ():
        why_disruptive(scenario)
        assert any(step.is_check for _, step in scenario.steps)


@fuzz(100)
@given(text=mangled_yaml(st.just(PROFILE)))
def test_a_profile_loads_or_is_refused_with_its_place(file, text):
    if profile := loaded(load_profile, file, text):
        assert all(parse_quantity(str(amount)).milli >= 0 for amount in profile.resources.requests.values())


@fuzz(150)
@given(text=mangled_text(st.sampled_from(list(STUCK.values()))), mishap=st.sampled_from(list(MISHAPS)))
def test_a_paste_of_a_pod_that_never_ran_is_judged_or_refused_but_never_ok(file, text, mishap):
    # Some mishaps look for a heading.
    with suppress(ValueError):
        text = MISHAPS[mishap](text)
    if (snapshot := loaded(load_snapshot, file, text)) is not None:
        verdict = conformance.diagnose(snapshot, now="newest").verdict
        assert verdict != "ok" or "Last State" in text or "Running" in text


ARCHIVES = [pack(support_bundle()) for pack in (as_tar, as_tgz, as_zip)]


@fuzz(60)
@given(archive=st.sampled_from(ARCHIVES), place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_is_judged_or_refused_but_never_ok(file, archive, place, junk):
    start = int(place * len(archive))
    snapshot = loaded(load_snapshot, file, archive[:start] + junk + archive[start + len(junk) :])
    assert snapshot is None or conformance.diagnose(snapshot).verdict != "ok"


TEXT = st.text('a0 .-:#&*!\n"é', max_size=5) | st.sampled_from(["items", "<<", "on", "1_0", "2026-06-01"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXT,
    lambda values: st.lists(values) | st.dictionaries(TEXT, values),
    max_leaves=8,
)


@fuzz(60)
@given(JSON, st.booleans())
def test_yaml_is_read_back_as_it_was_written(value, is_flow):
    document = {"items": [value, value], "other": value}
    text = yaml.dump(document, Dumper=yaml.CSafeDumper, default_flow_style=is_flow).encode()
    assert load_yaml(text) == [json.loads(one) for one in yaml_documents(text)] == [document]


UNITS = {"": 1, "Ki": 2**10, "Gi": 2**30, "n": "1e-9", "m": "1e-3", "G": "1e9", "e3": "1e3", "E-2": "1e-2"}


@fuzz(100)
@given(st.decimals(-9999, 9999, places=5), st.sampled_from(list(UNITS)), st.sampled_from(["cpu", "memory"]))
def test_a_quantity_is_exact_and_is_read_back_as_it_is_shown(number, unit, resource):
    with localcontext(prec=50):
        expected = int((number * Decimal(UNITS[unit]) * 1000).to_integral_value(ROUND_UP))
    assert parse_quantity(f"{number:f}{unit}").milli == expected
    assert parse_quantity(format_amount(resource, expected)).milli == expected


@fuzz(100)
@given(st.text("0123456789.+-eEKMGinm ٣\n", max_size=8) | mangled_text(st.just("1.5e3")))
def test_any_text_is_a_quantity_or_is_refused_by_name(text):
    try:
        outcome = parse_quantity(text).text
    except ValueError as error:
        outcome = str(error)
    assert text.strip() in outcome


def _worded(objects):
    return [(holder, key) for holder, key in slots(objects) if key in ("message", "note") and holder[key]]


SPECIMENS = [
    one["objects"]
    for path in sorted(Path(__file__).parents[1].joinpath("specimens").glob("*.yaml"))
    for one in load_yaml(path.read_bytes())[0]
    if _worded(one["objects"]) and judged(*one["objects"]).findings
]
TABLES = [table for name, table in vars(test_messages).items() if name.isupper() and isinstance(table, dict)]
WORDINGS = [holder[key] for holder, key in slots(TABLES) if isinstance(holder[key], str)]
WORDINGS += [holder[key] for holder, key in _worded(SPECIMENS)]
PARSERS = [
    function
    for module in pkgutil.iter_modules(messages.__path__, f"{messages.__name__}.")
    for name, function in inspect.getmembers(import_module(module.name), inspect.isroutine)
    if name[0] != "_" and [one.annotation for one in inspect.signature(function).parameters.values()] == [str]
    if function.__module__ == module.name
]


@fuzz(150)
@given(mangled_text(st.sampled_from(WORDINGS)))
def test_no_message_breaks_a_parser(message):
    found = [parse(message) for parse in PARSERS]
    assert any(one in causes.ALL for one in found)


@fuzz(100)
@given(st.sampled_from(SPECIMENS), st.data())
def test_no_wording_starts_a_workload_or_reaches_a_summary(objects, data):
    objects = copy.deepcopy(objects)
    holder, key = data.draw(st.sampled_from(_worded(objects)))
    holder[key] = data.draw(mangled_text(st.just(holder[key]) | st.sampled_from(WORDINGS))) + " private"
    diagnosis = judged(*objects)
    assert diagnosis.verdict != "ok"
    assert not any("private" in one.summary + one.remedy for one in diagnosis.findings)
