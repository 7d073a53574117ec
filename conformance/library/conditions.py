"""Conditions for the status of a workload's owner, for an operator that writes its own."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from conformance.classifier import Diagnosis
from conformance.classifier.model import diagnosis as model
from conformance.classifier.model.diagnosis import WorkloadCondition
from conformance.library.objects import as_dict, to_builtin


def conditions_of(diagnosis: Diagnosis, now: datetime | None = None) -> tuple[WorkloadCondition, ...]:
    """PodScheduled and PodsStarted, from the diagnosis of one named workload."""
    return model.conditions_of(diagnosis, now or datetime.now(UTC))


def merge_conditions(
    present: Iterable[object] | None, new: Iterable[WorkloadCondition]
) -> list[dict[str, Any]]:
    """The list to put in `status.conditions`. It equals a `present` of dicts if there is nothing to write."""
    as_dicts = [
        dict(one) if isinstance(one, Mapping) else json.loads(json.dumps(as_dict(one), default=to_builtin))
        for one in present or ()
    ]
    return model.merge_conditions(as_dicts, new)
