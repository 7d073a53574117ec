"""The causes of objects that are judged by their own status, or by what they lead to."""

from conformance.classifier.model.causes.base import ASK, NOTHING, Cause, Escalation, Stage
from conformance.classifier.model.diagnosis import Code


class Resource(Stage, code=Code.RESOURCE, summary="This resource is not ready"):
    Failed = Cause(
        "This resource has failed, and the system that manages it has given up.",
        "Correct what the details name, and submit it again.",
        Escalation.TERMINAL,
    )
    Failing = Cause(
        "The system that manages this resource reports a problem with it.", "Correct what the details name."
    )
    SelectsNoPod = Cause(
        "This service has no program to send its requests to.",
        "Make the labels that it looks for match those of its workload.",
    )
    TargetPortNotNamed = Cause(
        "This service sends requests to a port that its workload does not name.",
        "Give the port the same name in the service and in its workload.",
    )
    NoAddress = Cause(
        "This service's load balancer has no address.",
        f"{ASK} check the load balancer, or use another type of service.",
    )
    BackendMissing = Cause(
        "This resource sends requests to a service that is missing, or has nothing behind it.",
        "Correct the service's name or port, or create the service and its workload.",
        summary_if_clearing="This resource sends requests to a service whose workload is not ready yet.",
    )
    ScaleTargetMissing = Cause(
        "This autoscaler cannot find the workload that it should scale.",
        "Correct the kind and name of its target, or create that workload.",
    )
    NotEstablished = Cause(
        "This new kind of resource cannot be used, because another has one of its names.",
        "Give it names of its own, or remove the other kind.",
    )
    NoStatusYet = Cause(
        "The system that should manage this resource has said nothing about it.",
        "If this lasts, check that the system is installed and running.",
        Escalation.UNKNOWN,
    )
    Reconciling = Cause("This resource is being set up or changed.", NOTHING, Escalation.TRANSIENT)
    Paused = Cause("This resource has been put on hold.", "Resume it when it should go on.", Escalation.HOLD)
