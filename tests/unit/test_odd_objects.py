"""No object, however odd, crashes the classifier."""

import copy
import json
import random
from pathlib import Path

import pytest

from conformance.errors import InputError
from tests.objects import judged

OBJECTS = json.loads((Path(__file__).with_name("saved") / "snapshot-1.json").read_text())["items"]
ODD = (None, "", 0, -1, 10**30, [], {}, True, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "Failed", "-1")


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        if key not in ("kind", "apiVersion"):
            yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("seed", range(300))
def test_it_answers_or_refuses(seed):
    chance = random.Random(seed)
    objects = copy.deepcopy(OBJECTS)
    for holder, key in chance.sample([place for item in objects for place in places(item)], 40):
        alike = [
            odd
            for odd in ODD
            if type(odd) is type(holder[key]) and "T" in str(odd) == ("Z" in str(holder[key]))
        ]
        holder[key] = chance.choice([None, *alike])
    try:
        diagnosis = judged(*objects, grace="0s")
    except InputError as error:
        assert "is not as Kubernetes writes it" in str(error)
    else:
        assert diagnosis.verdict == min((f.verdict for f in diagnosis.findings), key=lambda v: v.rank)
