"""No object, however odd, crashes the classifier."""

import copy
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from conformance.classifier import Policy, diagnose
from conformance.classifier.fitting.candidates import propose, requests_as_manifest
from conformance.classifier.fitting.fit import fit
from conformance.errors import InputError
from tests.objects import snapshot_of

OBJECTS = json.loads((Path(__file__).with_name("saved") / "snapshot-1.json").read_text())["items"]
TIMES = ("0001-01-01T00:00:00Z", "1970-01-01T00:00:00+05:00", "9999-12-31T23:59:59Z")
ODD = {str: ("", "0", "-1", "Failed"), int: (0, -1, 10**30), bool: (True, False), list: ([],), dict: ({},)}


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        if key not in ("kind", "apiVersion"):
            yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("seed", range(200))
def test_it_answers_or_refuses(seed):
    chance = random.Random(seed)
    objects = copy.deepcopy(OBJECTS)
    for holder, key in chance.sample([place for item in objects for place in places(item)], 60):
        is_time = re.fullmatch(r"\d{4}-.*Z", str(holder[key]))
        holder[key] = chance.choice([None, *(TIMES if is_time else ODD[type(holder[key])])])
    with suppress(InputError):
        snapshot = snapshot_of(objects)
        diagnosis = diagnose(snapshot, snapshot.newest_time())
        assert diagnosis.verdict == min((f.verdict for f in diagnosis.findings), key=lambda v: v.rank)
        diagnose(snapshot, snapshot.newest_time(), Policy(newest_revision=True))
        too_large = propose([requests_as_manifest({"cpu": "1k"})], snapshot.scope.namespace or "default")
        assert fit(snapshot, snapshot.newest_time(), too_large).verdict != "ok"
