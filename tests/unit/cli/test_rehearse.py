"""`conformance rehearse`: the files that it reads and writes, and its errors."""

import json

import pytest

from tests.checkout import SAVED
from tests.unit.classifier.test_rehearse import NODES, SECRET_KEY, app, budget, made, saved


@pytest.fixture
def rehearse(cli, tmp_path):
    def run(document, *flags):
        (tmp_path / "cluster.json").write_text(json.dumps(document))
        return cli("rehearse", "--from", tmp_path / "cluster.json", *flags)

    return run


def test_the_plan(rehearse, tmp_path):
    objects = app() + budget(called="<b>", minAvailable=1) + app("cache", "n2", volumes=[{"emptyDir": {}}])
    ran = rehearse(saved(objects), "--rolling", "--report-dir", tmp_path / "out")
    assert ran.code == 2
    texts = [ran.out, *((tmp_path / "out" / f"rehearsal.{end}").read_text() for end in ("md", "html"))]
    for words in (
        "Can be drained now",
        "needs 1 healthy",
        "loosen the budget",
        "Down meanwhile",
        "emptydir-data",
    ):
        assert all(words in text for text in texts)
    assert ["Budget <b>" in text for text in texts] == [True, False, False]
    answer = json.loads((tmp_path / "out/rehearsal.json").read_text())
    assert answer["nodes"] == [{"name": "n1", "verdict": "stuck"}, {"name": "n2", "verdict": "ok"}]
    assert [(one["node"], one["pods"]) for one in answer["findings"]] == [("n1", ["web-0"])]
    assert [one["name"] for one in answer["down"]] == ["cache"]


@pytest.mark.parametrize(
    ("objects", "verdict", "unread"),
    [
        (app() + budget(maxUnavailable=1), "ok", "limitranges"),
        (app(), "unknown", "poddisruptionbudgets"),
        (app(main=SECRET_KEY) + budget(maxUnavailable=1), "unknown", "secrets"),
    ],
)
def test_kubectls_own_list(rehearse, objects, verdict, unread):
    answer = json.loads(rehearse({"kind": "List", "items": NODES + objects}, "--drain", "n1", "-ojson").out)
    assert (answer["verdict"], answer["nodes"][0]["verdict"], unread in answer["unread"]) == (
        verdict,
        verdict,
        True,
    )


def test_an_older_snapshot_says_what_it_lacks(cli):
    answer = json.loads(cli("rehearse", "--from", SAVED / "snapshot-1.json", "--rolling", "-ojson").out)
    assert answer["verdict"] != "ok"
    assert "poddisruptionbudgets" in answer["unread"]


def test_a_snapshot_keeps_no_value_of_a_template_or_a_secret():
    main = {"env": [{"name": "hunter2", "value": "hunter2"}], "args": ["hunter2"]}
    assert "hunter2" not in json.dumps(saved([*app(main=main), made("Secret", "x", data={"k": "hunter2"})]))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--drain", "n11"], "no node 'n11'. Did you mean 'n1'?"),
        (["--drain-selector", "zone=c"], "No node matches the selector 'zone=c'"),
        (["--drain-selector", "zone=a=b"], "is not a label selector"),
        (["--drain-selector", ""], "is not a label selector"),
        (["--surge", "1"], "Add --rolling"),
        (["-n", "taem"], "Did you mean 'team'?"),
    ],
)
def test_a_mistake(rehearse, flags, words):
    ran = rehearse(saved(app()), *flags)
    assert (ran.code, words in ran.err) == (3, True)
