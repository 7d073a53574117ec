"""A workload's answer, at the moment when it became so."""

from datetime import datetime
from typing import Self

from msgspec import Struct

from conformance.classifier import Verdict
from conformance.classifier.diagnose import Examination
from conformance.classifier.survey import Key

_GONE = "This workload no longer exists."


class Change(Struct, frozen=True, kw_only=True):
    """The field names are those of `watch -o json`."""

    schema: int = 1
    time: datetime
    namespace: str
    kind: str
    name: str
    # None once the workload has gone.
    verdict: Verdict | None
    code: str | None
    cause: str | None
    summary: str

    @classmethod
    def of(cls, key: Key, examination: Examination, time: datetime) -> Self:
        diagnosis = examination.of([key]) if key in examination.workloads else None
        first = diagnosis.findings[0] if diagnosis and diagnosis.findings else None
        return cls(
            time=time,
            namespace=key.namespace,
            kind=key.kind,
            name=key.name,
            verdict=diagnosis.verdict if diagnosis else None,
            code=first.code if first else None,
            cause=first.cause if first else None,
            summary=first.summary if first else diagnosis.summary if diagnosis else _GONE,
        )

    def repeats(self, other: "Change | None") -> bool:
        return other is not None and (self.verdict, self.code, self.cause) == (
            other.verdict,
            other.code,
            other.cause,
        )
