"""Which objects a kubelet or the API server says are missing."""

from conformance.classifier.messages.kubelet import volume_named
from conformance.classifier.model.objects import Pod
from conformance.classifier.model.patterns import lazy_pattern
from conformance.classifier.model.prerequisites import Prerequisite

# A name goes into a request's path, so only a valid one is taken.
_NAME = r"(?P<name>[a-z0-9][-.a-z0-9]{0,252})"
_KEY = r"(?P<key>[-.\w]{1,253})"
_MISSING = [
    (kind, lazy_pattern(pattern))
    for kind, pattern in (
        ("ConfigMap", rf'\bconfigmaps? "{_NAME}" not found'),
        ("ConfigMap", rf"couldn't find key {_KEY} in ConfigMap [-a-z0-9]{{1,63}}/{_NAME}"),
        ("Secret", rf'\bsecrets? "{_NAME}" not found'),
        ("Secret", rf"couldn't find key {_KEY} in Secret [-a-z0-9]{{1,63}}/{_NAME}"),
        ("ServiceAccount", rf'\bserviceaccounts? "{_NAME}" not found'),
        ("PriorityClass", rf"no PriorityClass with name {_NAME} was found"),
        ("RuntimeClass", rf'RuntimeClass "{_NAME}" not found'),
    )
]
_KEY_OF_VOLUME = lazy_pattern(rf"non-existent (?P<source>config|secret) key: {_KEY}")


def named_as_missing(message: str, namespace: str) -> list[Prerequisite]:
    return [
        Prerequisite(namespace, kind, **found.groupdict())
        for kind, pattern in _MISSING
        for found in pattern.finditer(message)
    ]


def missing_for(pod: Pod, message: str) -> list[Prerequisite]:
    """A volume's error names the key alone, so the pod says whose key it is."""
    missing = named_as_missing(message, pod.namespace)
    volumes = [volume for volume in pod.spec.volumes if volume.name == volume_named(message)]
    for found in _KEY_OF_VOLUME.finditer(message):
        is_secret, key = found["source"] == "secret", found["key"]
        for part in (part for volume in volumes for part in (volume, *volume.projected.sources)):
            source = part.secret if is_secret else part.config_map
            if source and any(item.key == key for item in source.items):
                kind = "Secret" if is_secret else "ConfigMap"
                missing.append(Prerequisite(pod.namespace, kind, source.secret_name or source.name, key))
    return missing
