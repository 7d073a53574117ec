"""Every Secret and ConfigMap that a pod needs. A kubelet names only the first that is missing.

They are read for a failing pod alone, since a snapshot holds nothing of a container's environment.
"""

from collections.abc import Iterator

from conformance.classifier.model.objects import Named, Pod, View
from conformance.classifier.model.prerequisites import Prerequisite
from conformance.kube.client import Api, ApiError
from conformance.kube.listing import collection_path


class _Reference(Named):
    secret_name: str = ""
    key: str = ""
    optional: bool = False


class _Source(View):
    """Of one variable, of several, or of a volume."""

    secret: _Reference | None = None
    secret_ref: _Reference | None = None
    secret_key_ref: _Reference | None = None
    config_map: _Reference | None = None
    config_map_ref: _Reference | None = None
    config_map_key_ref: _Reference | None = None
    value_from: "_Source | None" = None
    projected: "_Source | None" = None
    sources: "tuple[_Source, ...]" = ()

    def needs(self, namespace: str) -> Iterator[Prerequisite]:
        for kind, one in (
            ("Secret", self.secret or self.secret_ref or self.secret_key_ref),
            ("ConfigMap", self.config_map or self.config_map_ref or self.config_map_key_ref),
        ):
            if one and not one.optional and (name := one.name or one.secret_name):
                yield Prerequisite(namespace, kind, name, one.key)
        for inner in filter(None, (self.value_from, self.projected, *self.sources)):
            yield from inner.needs(namespace)


class _Container(View):
    env: tuple[_Source, ...] = ()
    env_from: tuple[_Source, ...] = ()


class _Spec(View):
    init_containers: tuple[_Container, ...] = ()
    containers: tuple[_Container, ...] = ()
    volumes: tuple[_Source, ...] = ()


class _Pod(View):
    spec: _Spec = _Spec()


class _Pods(View):
    items: tuple[_Pod, ...] = ()


def needed_by(api: Api, pod: Pod) -> list[Prerequisite]:
    """Empty if the pod cannot be read. It is listed, since doctor's role may not get one."""
    path, query = collection_path("v1", "pods", pod.namespace), f"metadata.name={pod.name}"
    try:
        specs = [one.spec for one in api.decode(api.get_once(path, {"fieldSelector": query}), _Pods).items]
    except ApiError:
        return []
    sources = [volume for spec in specs for volume in spec.volumes]
    for container in (one for spec in specs for one in (*spec.init_containers, *spec.containers)):
        sources += (*container.env_from, *container.env)
    return list(dict.fromkeys(one for source in sources for one in source.needs(pod.namespace)))
