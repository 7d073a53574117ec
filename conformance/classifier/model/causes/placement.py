"""Causes that keep a workload from a node: quota, admission, queues and scheduling."""

from conformance.classifier.model.causes.base import ASK, NOTHING, Cause, Escalation, Stage, Wording
from conformance.classifier.model.diagnosis import Code


class Quota(Stage, code=Code.QUOTA, summary="The project's quota keeps this workload from being created"):
    QuotaFull = Cause(
        "The project has used up its quota, so this workload cannot be created.",
        "Stop something else in the project, or ask for a larger quota.",
        summary_if_clearing="The project's quota is in use by work that will end and free enough of it.",
    )
    RequestExceedsQuota = Cause(
        "This workload asks for more than the project's whole quota.",
        "Ask for less, or ask for a larger quota.",
    )


class Admission(Stage, code=Code.ADMISSION, summary="The cluster refuses to create this workload"):
    QuotaNeedsLimits = Cause(
        "The project's quota requires workloads to say how much they need, and this one does not.",
        "State the CPU and memory that the workload needs and may use.",
    )
    LimitRange = Cause(
        "This workload's size is outside the range that the project allows.",
        "Change its size to fit the range, or have the range changed.",
    )
    PodSecurity = Cause(
        "This workload breaks the project's security rules.",
        "Give it settings that meet the rules, or ask for an exception.",
    )
    MissingServiceAccount = Cause(
        "The account that this workload runs under does not exist.",
        "Create the account, or name one that exists.",
    )
    MissingPriorityClass = Cause(
        "This workload asks for a priority level that does not exist.",
        "Name a priority level that exists, or have this one created.",
    )
    MissingRuntimeClass = Cause(
        "This workload asks for a way of running that the cluster does not define.",
        "Name one that exists, or have this one set up.",
    )
    InvalidPod = Cause(
        "This workload's description is not valid, so it cannot be created.",
        "Correct the setting that the details name.",
    )
    NameTaken = Cause(
        "Something else already has the name that a part of this workload needs.",
        "Remove what has the name, or give this workload another.",
    )
    NotPermitted = Cause(
        "The system that runs this workload is not allowed to create its parts.",
        f"{ASK} grant the permission that the details name.",
    )
    PolicyDenied = Cause(
        "One of the cluster's policies refused this workload.",
        "Change the workload to meet the policy, or ask for an exception.",
    )
    WebhookUnreachable = Cause(
        "A service that must approve new workloads is not answering.",
        f"{ASK} repair or remove the approval service.",
    )


class Scheduling(Stage, code=Code.UNSCHEDULABLE, summary="No machine has been found for this workload"):
    HeldByRunningJob = Cause(
        "A running job holds the room that this workload needs. There will be room once it ends.",
        NOTHING,
        Escalation.HOLD,
    )
    HeldByStartingPod = Cause(
        "Other work that is still starting holds the room that this workload needs.",
        "Nothing needs doing yet.",
        Escalation.TRANSIENT,
    )
    HeldByTerminatingPod = Cause(
        "Work that should have shut down by now still holds the room that this workload needs.",
        "If the other work does not go away, find what keeps it from shutting down.",
        Escalation.TRANSIENT,
        summary_if_clearing="Work that is shutting down holds the room that this workload needs.",
    )
    HeldByStuckPod = Cause(
        "Other work that is itself stuck holds the room that this workload needs.",
        "Repair or remove the stuck work.",
    )
    HeldByServices = Cause(
        "Services that never end by themselves hold the room that this workload needs.",
        "Ask for less, shrink or stop a service, or add a machine.",
    )
    RequestsExceedEveryNode = Cause(
        "This workload asks for more than any machine that it may use has, even when empty.",
        "Ask for less, or add a larger machine.",
    )
    GangTooLarge = Cause(
        "This workload's parts must all start together, and the machines could never hold them all.",
        "Ask for fewer or smaller parts, or add machines.",
    )
    ResourceNotOffered = Cause(
        "This workload asks for a kind of resource that no machine it may use offers.",
        "Check the resource's name, or add a machine that offers it.",
    )
    InsufficientResources = Cause(
        "No machine has room for this workload, and the evidence does not show whether one will.",
        f"{ASK} check what holds the room.",
        Escalation.UNKNOWN,
    )
    NoNodeMatchesSelector = Cause(
        "No machine is of the kind that this workload asks for.",
        "Ask for another kind of machine, or add one of this kind.",
    )
    UntoleratedTaint = Cause(
        "The machines that suit this workload are reserved for other work.",
        "Allow the workload onto reserved machines, or lift the reservation.",
    )
    NodesCordoned = Cause(
        "The machines that suit this workload are closed to new work.",
        f"{ASK} reopen a machine.",
    )
    NodesNotReady = Cause(
        "The machines that suit this workload are not healthy.",
        f"{ASK} repair or replace them.",
    )
    NoNodes = Cause("The cluster has no machines.", f"{ASK} add a machine.")
    HostPortInUse = Cause(
        "A network port that this workload needs is taken on every machine that suits it.",
        "Use another port, stop what holds this one, or add a machine.",
        summary_if_clearing="A network port that this workload needs is held by work that will end.",
    )
    PodAffinity = Cause(
        "No machine meets the rules on what this workload must run beside or away from.",
        "Relax the rules, move the other work, or add a machine.",
        summary_if_clearing="This workload must keep away from other work, which will end.",
    )
    TopologySpread = Cause(
        "This workload's copies cannot be spread as evenly as it demands.",
        "Relax the rule on spreading, or add machines where they are lacking.",
    )
    ClaimMissing = Cause(
        "The storage that this workload names does not exist.",
        "Create the storage, or name storage that exists.",
    )
    ClaimUnbound = Cause(
        "The storage that this workload asks for has not been provided.",
        "Ask for a kind of storage that the cluster can provide, or have it provided.",
        summary_if_clearing="The storage that this workload asks for is being prepared.",
    )
    ClaimInUse = Cause(
        "This workload's storage allows one user at a time, and other work is using it.",
        "Stop the other work, or give this workload storage of its own.",
        summary_if_clearing="This workload's storage allows one user at a time, and that user will end.",
    )
    VolumeNodeConflict = Cause(
        "This workload's storage cannot be used from any machine that it may run on.",
        "Let the workload run where its storage is, or give it other storage.",
    )
    VolumeLimit = Cause(
        "The machines that suit this workload cannot attach any more disks.",
        "Use fewer disks, or add a machine.",
        summary_if_clearing="The machines that suit this workload can attach its disks once other work ends.",
    )
    VolumeDriverMissing = Cause(
        "The machines that suit this workload lack the driver for its storage.",
        f"{ASK} install the storage driver on them, or use other storage.",
    )
    NodeLacksFeature = Cause(
        "This workload uses a feature that the machines which suit it do not support.",
        "Remove the setting that needs the feature, or have the machines upgraded.",
    )
    DeviceClaimMissing = Cause(
        "The request for devices that this workload names does not exist.",
        "Create the request, or name one that exists.",
    )
    DeviceClassMissing = Cause(
        "This workload asks for a class of device that the cluster does not define.",
        "Name a class that exists, or have the device's driver installed.",
    )
    NotSupportedHere = Cause(
        "The service that provides machines for this workload refuses it.",
        "Remove the settings that the service does not support, or run the workload on ordinary machines.",
    )
    NoScheduler = Cause(
        "Nothing has tried to find a machine for this workload.",
        "Check that the placement service which it names exists and is running.",
    )
    ScaleUpInProgress = Cause("A machine is being added for this workload.", NOTHING, Escalation.TRANSIENT)
    PreemptionInProgress = Cause(
        "Less important work is being stopped to make room for this workload.",
        NOTHING,
        Escalation.TRANSIENT,
    )
    BindingInProgress = Cause(
        "A machine has been chosen for this workload, and what it needs there is being prepared.",
        NOTHING,
        Escalation.TRANSIENT,
    )


UNNAMED_TAINT = Wording(
    "The machines that suit this workload are reserved for other work, or are not healthy.",
    f"{ASK} check the machines, or to allow the workload onto reserved ones.",
)
WORDINGS = (UNNAMED_TAINT,)
