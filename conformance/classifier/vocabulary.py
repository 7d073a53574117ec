"""The public words. Each list is in order of precedence."""

from enum import StrEnum


class Ranked(StrEnum):
    @property
    def rank(self) -> int:
        return type(self)._member_names_.index(self.name)


class Verdict(Ranked):
    STUCK = "stuck"
    UNKNOWN = "unknown"
    WAIT = "wait"
    OK = "ok"

    @property
    def exit_code(self) -> int:
        return {Verdict.STUCK: 2, Verdict.UNKNOWN: 4}.get(self, 0)


class Code(Ranked):
    QUOTA = "NAMESPACE_POD_QUOTA_EXCEEDED"
    ADMISSION = "WORKLOAD_ADMISSION_DENIED"
    QUEUED = "WORKLOAD_QUEUED"
    UNSCHEDULABLE = "WORKLOAD_UNSCHEDULABLE"
    NODE = "WORKLOAD_NODE_FAILED"
    VOLUME = "WORKLOAD_VOLUME_FAILED"
    IMAGE = "WORKLOAD_IMAGE_PULL_FAILED"
    CONFIG = "WORKLOAD_CONFIG_INVALID"
    CRASHING = "WORKLOAD_CRASHING"
    STARTING = "WORKLOAD_STARTING"


class Headline(Ranked):
    NO_ROOM = "NoRoom"
    STUCK_JOB_POD = "StuckJobPod"
    STUCK_WORKLOAD = "StuckWorkload"
    CANNOT_TELL = "CannotTell"
    HELD_BY_RUNNING_JOB = "HeldByRunningJob"
    WAITING = "Waiting"
    READY = "Ready"
