"""Dynamic resource allocation: what claims ask for, what drivers offer, and who has been given what."""

from conformance.classifier.model.objects import (
    Kind,
    Named,
    NodeSelector,
    Object,
    Pod,
    Taint,
    Time,
    Toleration,
    View,
    optional_kind,
)
from conformance.classifier.model.quantity import Quantity

_API = "resource.k8s.io/v1"


class Expression(View):
    expression: str = ""


class DeviceSelector(View):
    cel: Expression = Expression()


class DeviceClassSpec(View):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: str = ""


class DeviceClass(Object):
    spec: DeviceClassSpec = DeviceClassSpec()


class ExactRequest(Named):
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = ""
    count: int = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: View | None = None


class DeviceRequest(ExactRequest):
    """Before v1beta2, the fields of `exactly` stood in the request itself."""

    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @property
    def alternatives(self) -> tuple[ExactRequest, ...]:
        return self.first_available or (self.exactly or self,)


class DeviceClaim(View):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[View, ...] = ()


class ResourceClaimSpec(View):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(View):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool = False
    binding_conditions: tuple[str, ...] = ()


class AllocatedDevices(View):
    results: tuple[AllocatedDevice, ...] = ()


class Allocation(View):
    devices: AllocatedDevices = AllocatedDevices()
    node_selector: NodeSelector | None = None
    allocation_timestamp: Time = None


class Consumer(Named):
    resource: str = ""
    uid: str = ""


class ResourceClaimStatus(View):
    allocation: Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object):
    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()


class ClaimTemplateSpec(View):
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Object):
    spec: ClaimTemplateSpec = ClaimTemplateSpec()


class Attribute(View, rename={"number": "int", "flag": "bool"}):
    string: str | None = None
    number: int | None = None
    flag: bool | None = None


class Capacity(View):
    value: Quantity | None = None


class Reach(View):
    """The nodes that can use a device. With neither field, all of them."""

    node_name: str = ""
    node_selector: NodeSelector | None = None


class BasicDevice(Reach):
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, Capacity | str] = {}
    taints: tuple[Taint, ...] = ()
    consumes_counters: tuple[View, ...] = ()
    allow_multiple_allocations: bool = False


class Device(BasicDevice):
    """Before v1beta2, all but the name stood under `basic`."""

    name: str = ""
    basic: BasicDevice | None = None


class Pool(Named):
    generation: int = 0


class ResourceSliceSpec(Reach):
    driver: str = ""
    pool: Pool = Pool()
    per_device_node_selection: bool = False
    devices: tuple[Device, ...] = ()


class ResourceSlice(Object):
    spec: ResourceSliceSpec = ResourceSliceSpec()


DEVICE_CLAIM = optional_kind(ResourceClaim, _API, shared=True)
CLAIM_TEMPLATE = optional_kind(ResourceClaimTemplate, _API)
SLICE = optional_kind(ResourceSlice, _API, namespaced=False)
DEVICE_CLASS = optional_kind(DeviceClass, _API, namespaced=False)
KINDS = (DEVICE_CLAIM, CLAIM_TEMPLATE, SLICE, DEVICE_CLASS)


def kinds_wanted_by(pod: Pod) -> tuple[Kind, ...]:
    """For a pod with no node. Only the scheduler's words show that devices back an extended resource."""
    refusal = pod.status.condition("PodScheduled", "False")
    if any(entry.resource_claim_template_name for entry in pod.spec.resource_claims):
        return KINDS
    if pod.spec.resource_claims or (refusal and "cannot allocate all claims" in refusal.message):
        return DEVICE_CLAIM, SLICE, DEVICE_CLASS
    return ()
