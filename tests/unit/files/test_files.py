"""Files as people really save them."""

import gzip
import io
import json
import os
import sys
import time

import pytest
import yaml

from conformance.files import dump_snapshot, load_snapshot
from tests.checkout import SAVED
from tests.objects import IMAGE, NOT_FOUND, bound, container, event, live, node, snapshot_of, thing, waiting

POD = bound(state=waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"'))
EVENT = event(POD, "Failed", f'Failed to pull image "{IMAGE}": {NOT_FOUND}, café')
OBJECTS = [node(), POD, EVENT]
NEW_EVENT = {
    "apiVersion": "events.k8s.io/v1",
    "kind": "Event",
    "metadata": EVENT["metadata"],
    "regarding": EVENT["involvedObject"],
    "note": EVENT["message"],
    "reason": "Failed",
    "eventTime": EVENT["lastTimestamp"].replace("Z", ".000000Z"),
    "deprecatedLastTimestamp": None,
}
STRANGERS = [
    thing("Lease", "w") | {"apiVersion": "coordination.k8s.io/v1"},
    thing("Node", "disk", status={"ready": True}) | {"apiVersion": "longhorn.io/v1beta2"},
]


def listed(objects=OBJECTS):
    return {"apiVersion": "v1", "items": objects, "kind": "List"}


def typed(item):
    bare = {key: value for key, value in item.items() if key not in ("kind", "apiVersion")}
    return {"kind": f"{item['kind']}List", "apiVersion": "v1", "items": [bare]}


JSON = json.dumps(listed(), indent=4, ensure_ascii=False)
YAML = yaml.safe_dump(listed(), allow_unicode=True)
LOGS = (
    '==== START logs for container a of pod b ====\n{"half": \n==== END logs for container a of pod b ====\n'
)
FORMS = {
    "yaml": YAML,
    "yaml documents": yaml.safe_dump_all(OBJECTS),
    "yaml appended with >>": "".join(yaml.safe_dump(listed([item])) for item in OBJECTS),
    "yaml with bare times": YAML.replace("'2026", "2026").replace("Z'", "Z"),
    "json appended with >>": "\n".join(json.dumps(listed([item]), indent=4) for item in OBJECTS),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json documents": "\n---\n".join(json.dumps(item, indent=4) for item in OBJECTS),
    "json array": json.dumps(OBJECTS),
    "cluster-info dump": LOGS.join(json.dumps(typed(item), indent=4) + "\n" for item in OBJECTS),
    "crlf": YAML.replace("\n", "\r\n"),
    "bom": JSON.encode("utf-8-sig"),
    "powershell json": JSON.replace("\n", "\r\n").encode("utf-16"),
    "powershell yaml": YAML.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(JSON.encode()),
    "new events api": json.dumps(listed([node(), POD, NEW_EVENT])),
    "both events apis": json.dumps(listed([*OBJECTS, NEW_EVENT])),
    "unknown kinds": json.dumps(listed([*STRANGERS, *OBJECTS])),
    "nulls": json.dumps(listed([node(), POD | {"spec": POD["spec"] | {"volumes": None}}, EVENT])),
}
BAD = {
    "empty": ("", "it is empty"),
    "only a comment": ("# nothing\n", "no JSON or YAML documents"),
    "cut json": (JSON[:900], "cut short"),
    "cut yaml": (YAML[: YAML.index("- apiVersion: v1\n  kind: Pod")], "cut short"),
    "cut yaml pod": (yaml.safe_dump(POD).partition("status:")[0], "cut short"),
    "cut gzip": (gzip.compress(JSON.encode())[:200], "cut short"),
    "describe": ("Name:             work\nNamespace:        team\n", "kubectl describe"),
    "kubectl error": ("Error from server (Forbidden): pods is forbidden\n", "pods is forbidden"),
    "binary": (b"\x89PNG\r\n\x1a\n\xff\xfe", "not UTF-8"),
    "prose": ("it does not start", "does not hold Kubernetes objects"),
    "wrong type": (
        json.dumps(POD | {"spec": {"containers": "x"}}),
        "Pod work is not as Kubernetes writes it",
    ),
    "bad quantity": (json.dumps(node(cpu="4 cores")), "not a quantity"),
    "first page": (json.dumps(typed(POD) | {"metadata": {"continue": "abc"}}), "only the first page"),
    "deep json": ("[" * 10**6 + "]" * 10**6, "nested over 200 deep"),
    "deep yaml": ("a: " + "[" * 100_000, "nest"),
    "alias loop": ("a: &a [*a]", "aliases expand"),
    "alias bomb": (
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
        "aliases",
    ),
    "newer format": (json.dumps(listed() | {"conformance": {"schema": 99}}), "newer release"),
}


@pytest.fixture
def doctor(cli, tmp_path):
    saved_at = time.time()

    def run(content):
        (tmp_path / "saved").write_bytes(content if isinstance(content, bytes) else content.encode())
        # A file is judged at its modification time.
        os.utime(tmp_path / "saved", (saved_at, saved_at))
        return cli("doctor", "--from", tmp_path / "saved", "-o", "json")

    return run


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(doctor, form):
    clean = doctor(JSON)
    assert (clean.code, json.loads(clean.out)["findings"][0]["cause"]) == (2, "ImageNotFound")
    assert doctor(FORMS[form]) == clean


@pytest.mark.parametrize("form", BAD)
def test_a_bad_file_names_the_cause_and_the_way_out(doctor, form):
    content, cause = BAD[form]
    code, out, err = doctor(content)
    assert (code, out) == (3, "")
    assert cause in err
    assert "kubectl get pods," in err


def test_a_folder_as_cluster_info_dump_writes_it(cli, doctor, tmp_path):
    for item in OBJECTS:
        (tmp_path / "dump/team").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"dump/team/{item['kind']}.json").write_text(json.dumps(typed(item)))
    (tmp_path / "dump/team/logs.txt").write_text("not for us")
    clean = doctor(JSON)
    assert (
        cli("doctor", "--from", tmp_path / "dump", "-o", "json", "--now", json.loads(clean.out)["now"])
        == clean
    )


def test_standard_input(cli, doctor, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(YAML.encode())))
    assert (
        json.loads(cli("doctor", "--from", "-", "-o", "json").out)["findings"]
        == json.loads(doctor(JSON).out)["findings"]
    )


def test_only_a_typed_list_says_that_there_are_no_pods(doctor):
    assert doctor('{"kind": "PodList", "apiVersion": "v1", "items": null}').code == 0
    assert doctor('{"kind": "List", "apiVersion": "v1", "items": []}').code == 4


def test_a_snapshot_keeps_its_scope_and_nothing_private(tmp_path):
    private = {"env": [{"name": "KEY", "value": "hunter2"}], "command": ["hunter2"], "args": ["hunter2"]}
    pod = bound(
        meta={"annotations": {"last-applied": "hunter2"}},
        containers=[container() | private],
        more={"lastState": {"terminated": {"message": "hunter2"}}},
    )
    text = dump_snapshot(snapshot_of([pod], live(namespace="team")))
    (tmp_path / "saved").write_text(text)
    assert "hunter2" not in text
    assert dump_snapshot(load_snapshot(tmp_path / "saved")) == text


def test_a_snapshot_of_the_first_format_opens_whole():
    saved = SAVED / "snapshot-1.json"
    before, after = json.loads(saved.read_text()), json.loads(dump_snapshot(load_snapshot(saved)))
    assert after["items"] == before["items"]
    assert after["conformance"]["scope"] == before["conformance"]["scope"]
