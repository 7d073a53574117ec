"""The text of `kubectl describe pod`, as people paste it."""

import re
from datetime import datetime

from conformance.classifier.model.kinds import EVENT, POD
from conformance.classifier.model.objects import Object
from conformance.classifier.model.snapshot import Scope
from conformance.errors import InputError
from conformance.files.collector import SavedSnapshot
from conformance.files.describe import pods
from conformance.files.describe.descriptions import Described, descriptions
from conformance.files.describe.text import clean_lines
from conformance.files.documents import DESCRIBES_NO_POD
from conformance.files.reading import check_size
from conformance.formatting import first_few

# Some thousands of pods.
MOST_BYTES, MOST_LINES = 16 << 20, 250_000
# Where the line ends were lost, each field, condition and event becomes a line again.
_ONE_TO_A_LINE = (b"\n", b"\r", b"\\n", b": ", b"True", b"False", b"Normal", b"Warning")
# A field or an event. In JSON and YAML, a quote or the line's end follows these words.
_SIGNS = re.compile(rb"\b(?:Namespace:|State:|Normal|Warning)(?:[ \t]|\xc2\xa0|&nbsp;)")
# A dump that is damaged must be refused, whatever text its objects quote.
_DUMP = re.compile(rb'\s*+(?:\{\s*+"|apiVersion: \S++\s++items:)')
_SIGNS_WITHIN = 1 << 20


def _each_pod_once(described: list[Described]) -> list[Described]:
    """Of a pod that was described twice, the later text counts. People also put its events first."""
    found: dict[tuple[str, str], Described] = {}
    for one in (one for one in described if one.is_pod):
        earlier = found.get((one.namespace, one.name))
        if earlier and not earlier.has_states and not one.fields.has("Events"):
            one.events = earlier.events
        found[one.namespace, one.name] = one
    return list(found.values())


def read_described(text: bytes, present: datetime) -> SavedSnapshot | None:
    """None if it is no such text."""
    if not _SIGNS.search(text, 0, _SIGNS_WITHIN) or _DUMP.match(text):
        return None
    check_size(len(text), MOST_BYTES)
    if max(map(text.count, _ONE_TO_A_LINE)) > MOST_LINES:
        raise InputError(f"it is a text of over {MOST_LINES:,} lines")
    described = descriptions(clean_lines(text.decode()))
    if not described:
        return None
    if not (found := _each_pod_once(described)):
        raise InputError(DESCRIBES_NO_POD)

    moments = [pods.moment_of(one) for one in found]
    now = max(filter(None, moments), default=present).replace(microsecond=0)
    objects: list[Object] = []
    lacking: dict[str, list[str]] = {one.namespace: [] for one in described}
    for one, moment in zip(found, moments, strict=True):
        # Texts from different moments are brought to one, so that each keeps its ages.
        made, is_whole = pods.objects_of(one, now, moment if one.ages else None)
        objects += made
        if not is_whole:
            lacking[one.namespace].append(f"pod {one.name}")
    for one in described:
        if not one.is_pod and one.is_workload:
            lacking[one.namespace].append(one.name)

    has_events = all(one.events or one.fields.get("Events") for one in found)
    is_timed = any(one.ages for one in found) or not any(moments)
    scope = Scope(
        taken_at=now if is_timed else None,
        read=frozenset([POD.resource, EVENT.resource] if has_events else [POD.resource]),
        all_pods=False,
        gaps={name: f"the full state of {first_few(what)}" for name, what in lacking.items() if what},
    )
    return SavedSnapshot.in_part(objects, scope)
