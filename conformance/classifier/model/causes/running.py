"""Causes on a node: from setting a pod up to its being ready or done."""

from conformance.classifier.model.causes.base import ASK, NOTHING, Cause, Escalation, Stage, Wording
from conformance.classifier.model.diagnosis import Code

_SETTINGS = "A set of settings that this workload needs does not exist."
_CREDENTIALS = "A set of credentials that this workload needs does not exist."
_ENTRY = "An entry that this workload needs is missing from its settings or credentials."
_CREATE_IT = "Create it, or correct the name."
_ADD_IT = "Add the entry, or correct its name."


class NodeFailure(Stage, code=Code.NODE, summary="The machine cannot run this workload", by_kubelet=True):
    RejectedByNode = Cause(
        "The machine that this workload was sent to turned it away.",
        "Submit it again, asking for less or for another machine.",
    )
    NodeLost = Cause(
        "The machine that this workload was sent to is out of service.",
        "Bring the machine back, or submit the workload again so that it goes elsewhere.",
    )
    Evicted = Cause(
        "This workload keeps being stopped because its machine runs short of memory or disk space.",
        "Make it ask for as much as it uses, or have the machines given more.",
    )
    SandboxFailed = Cause(
        "The machine could not set up a place for this workload to run.",
        f"{ASK} check the machine, and the way of running that the workload asks for.",
    )
    NetworkFailed = Cause(
        "The machine could not connect this workload to the network.",
        f"{ASK} check the machine's network and its supply of addresses.",
    )


class Volumes(Stage, code=Code.VOLUME, summary="This workload's storage is not ready", by_kubelet=True):
    MissingConfigMap = Cause(_SETTINGS, _CREATE_IT)
    MissingSecret = Cause(_CREDENTIALS, _CREATE_IT)
    MissingKey = Cause(_ENTRY, _ADD_IT)
    AttachConflict = Cause(
        "This workload's disk is in use on another machine.",
        "Stop the work that uses the disk, or use storage that can be shared.",
        summary_if_clearing="This workload's disk is in use on another machine, by work that will end.",
    )
    MountFailed = Cause(
        "This workload's storage could not be connected.",
        "Check that the storage exists and that the machine can reach it.",
    )


class Image(Stage, code=Code.IMAGE, summary="This workload's image could not be downloaded", by_kubelet=True):
    ImageNotFound = Cause(
        "This workload's image does not exist.",
        "Correct the image's name or version, or publish the image.",
    )
    RegistryDenied = Cause(
        "Access to this workload's image was refused. It is private, or its name is wrong.",
        "Check the image's name, and supply credentials that may download it.",
    )
    RegistryUnreachable = Cause(
        "The server that holds this workload's image cannot be reached or is failing.",
        "Check the server's address, its certificate and the network on the way to it.",
    )
    RegistryThrottled = Cause(
        "Downloads of this workload's image are being rationed, and will be tried again.",
        "Nothing needs doing yet. If it happens often, sign in to the image's server or use a mirror.",
        Escalation.TRANSIENT,
    )
    WrongPlatform = Cause(
        "This workload's image was built for another kind of processor or system.",
        "Build the image for this kind of machine, or run it on a machine that matches.",
    )
    InvalidImageName = Cause(
        "The name of this workload's image is not valid.",
        "Write the image's full and correct name.",
    )
    ImageNotOnNode = Cause(
        "This workload's image is not on the machine, and the workload forbids downloading it.",
        "Allow the download, or load the image onto the machine.",
    )
    PullTimedOut = Cause(
        "Downloading this workload's image took longer than the machine allows.",
        "Use a smaller image or a nearer copy, or have the time limit raised.",
    )
    NodeDiskFull = Cause(
        "The machine has no disk space left for this workload's image.",
        "Free disk space on the machine, or use a smaller image.",
    )
    UnsupportedImageFormat = Cause(
        "This workload's image is in an old format that the machine no longer accepts.",
        "Build the image again with a current tool, or use a newer version of it.",
    )
    UnpackFailed = Cause(
        "This workload's image is damaged, or is not one that the machine can unpack.",
        "Check that the name is that of an image, and build and publish it again.",
    )
    ImageRejected = Cause(
        "This workload's image did not pass the machine's checks, such as that of its signature.",
        "Use an image that is signed and approved, or have the checks looked at.",
    )


class Config(Stage, code=Code.CONFIG, summary="This workload's settings cannot be used", by_kubelet=True):
    MissingSecret = Cause(_CREDENTIALS, _CREATE_IT)
    MissingConfigMap = Cause(_SETTINGS, _CREATE_IT)
    MissingKey = Cause(_ENTRY, _ADD_IT)
    RunAsNonRoot = Cause(
        "This workload may not run as the administrator, but names no other user by number.",
        "Set a numeric user other than zero, in the workload or in its image.",
    )
    MemoryLimitTooLow = Cause(
        "This workload is allowed too little memory for any program to start.",
        "Check the unit of its memory limit: M or Mi is megabytes, and m is thousandths of a byte.",
    )
    CreateFailed = Cause(
        "The machine could not prepare this workload from its settings.",
        "Check its command, its folders and its other settings.",
    )


class Crashing(
    Stage, code=Code.CRASHING, summary="This workload's program does not stay up", by_kubelet=True
):
    StartFailed = Cause(
        "This workload's program could not be launched.",
        "Check that its command exists in the image and can be run.",
    )
    CrashLoop = Cause(
        "This workload's program keeps stopping soon after it starts.",
        "Read the program's log, and repair what makes it stop.",
    )
    StorageLimitExceeded = Cause(
        "This workload keeps being stopped for using more disk space than it may.",
        "Allow it more temporary storage, or make it write less.",
    )


class RunFailed(Stage, code=Code.RUN_FAILED, summary="This workload ran and failed"):
    JobFailed = Cause(
        "This job has failed, and will not be tried again.",
        "Read its log, repair what made it fail, and submit it again.",
        Escalation.TERMINAL,
    )
    PodFailed = Cause(
        "This workload's program ended in failure.",
        "Read its log, repair what made it fail, and submit it again.",
        Escalation.TERMINAL,
    )


class NotReady(Stage, code=Code.NOT_READY, summary="This workload has started, but is not ready or done"):
    ProbeFailing = Cause(
        "This workload is running, but does not pass its health check.",
        "Check the port, path and timing of the health check, and read the program's log.",
    )
    HeldOpenBySidecar = Cause(
        "This job's own program has ended, but a helper that runs beside it keeps the job from ending.",
        "Make the helper stop when the program does, or run the job without it.",
    )
    ReadinessGate = Cause(
        "This workload is running, but another system has not declared it ready.",
        "Check the system that must declare it ready, such as a load balancer.",
        Escalation.UNKNOWN,
    )
    WarmingUp = Cause("This workload has started, and is getting ready.", NOTHING, Escalation.TRANSIENT)
    AwaitingPodDeletion = Cause(
        "This workload has a new version, which replaces a running copy only when that copy is removed.",
        "Remove the old copies, one at a time, when the new version should run.",
        Escalation.HOLD,
    )
    StillRunning = Cause("This workload has started, and has not finished yet.", NOTHING, Escalation.HOLD)


class Starting(Stage, code=Code.STARTING, summary="This workload has not started"):
    PullingImage = Cause("This workload's image is being downloaded.", NOTHING, Escalation.TRANSIENT)
    Initializing = Cause(
        "This workload is working through its preparation steps.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    Creating = Cause(
        "This workload has a machine, which has not started it yet.",
        f"If this lasts, {ASK.lower()} check the machine.",
        Escalation.UNKNOWN,
    )
    NodeCatchingUp = Cause(
        "The machine is still fetching the settings that this workload needs.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    AwaitingRetry = Cause(
        "What this workload lacked now exists, and the cluster will try again by itself.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    ChangingVolumeOwnership = Cause(
        "The files in this workload's storage are being handed over to it. That is slow if they are many.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    RuntimeBusy = Cause(
        "The machine is busy, and is slow to set this workload up.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    AwaitingEarlierPod = Cause(
        "This workload's parts start in order, and the next is waiting for an earlier one to settle.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    AwaitingTermination = Cause(
        "An earlier copy of this workload should have shut down by now, and keeps the next from starting.",
        "Find what keeps the earlier copy from shutting down.",
        summary_if_clearing="An earlier copy of this workload is shutting down, and the next will follow.",
    )
    AbandonedByOperator = Cause(
        "The system that runs this workload gave up on it before it started.",
        "Correct what the details name, and submit it again.",
        Escalation.TERMINAL,
    )
    AwaitingSchedule = Cause(
        "This workload runs at set times, and its next run has not begun.",
        "Wait for its time, or start a run by hand.",
        Escalation.HOLD,
    )
    TooLittleShown = Cause(
        "The text shows that this workload is not ready, but not why.",
        "Give a fuller description of it.",
        Escalation.UNKNOWN,
    )
    RollingOut = Cause(
        "The new version of this workload is still replacing the old one.",
        NOTHING,
        Escalation.TRANSIENT,
    )


OUT_OF_MEMORY = Wording(
    "This workload's program keeps being stopped for using more memory than it may.",
    "Allow it more memory, or make it use less.",
)
KILLED_BY_PROBE = Wording(
    "This workload's program keeps being restarted because it fails its health check.",
    "Check the port, path and timing of the health check. A slow start needs a longer allowance.",
)
INIT_FAILED = Wording(
    "One of this workload's preparation steps failed, so its program never started.",
    "Read that step's log, repair what made it fail, and submit the workload again.",
)
INIT_OUT_OF_MEMORY = Wording(
    "One of this workload's preparation steps was stopped for using more memory than it may.",
    "Allow that step more memory, and submit the workload again.",
)
INIT_OVERDUE = Wording(
    "One of this workload's preparation steps has outlasted the time that the workload allows for starting.",
    "Read that step's log to see what it is waiting for, or allow more time.",
)
LOST_WHILE_RUNNING = Wording(
    "The machine that this workload was running on is out of service, so it may not be running.",
    "Bring the machine back, or remove it from the cluster so that the workload goes elsewhere.",
)
WORDINGS = (LOST_WHILE_RUNNING, OUT_OF_MEMORY, KILLED_BY_PROBE, INIT_FAILED, INIT_OUT_OF_MEMORY, INIT_OVERDUE)
