"""The Pod Security Standards, as the admission plugin checks a new pod against them."""

from collections.abc import Iterator

from conformance.classifier.model.objects import TemplateSpec

ENFORCE = "pod-security.kubernetes.io/enforce"
_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SYSCTLS = {"kernel.shm_rmid_forced"} | {
    f"net.ipv4.{name}"
    for name in (
        *("ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range"),
        *("tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem"),
        *("tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes"),
    )
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_CONFINED = ("RuntimeDefault", "Localhost")


def violations(spec: TemplateSpec, level: str) -> list[str]:
    """By the latest version of the standards. A level that is misspelt counts as restricted."""
    if level == "privileged":
        return []
    checks = (*_baseline(spec), *(() if level == "baseline" else _restricted(spec)))
    return [name for name, is_broken in checks if is_broken]


def _baseline(spec: TemplateSpec) -> Iterator[tuple[str, bool]]:
    containers = spec.init_containers + spec.containers
    contexts = [spec.security_context, *(one.security_context for one in containers)]
    yield "host namespaces", spec.host_network or spec.host_pid or spec.host_ipc
    yield "hostPath volumes", any(volume.host_path for volume in spec.volumes)
    yield "hostPort", any(port.host_port for one in containers for port in one.ports)
    yield "privileged", any(one.privileged or one.windows_options.host_process for one in contexts)
    yield "non-default capabilities", any({*one.capabilities.add} - _CAPABILITIES for one in contexts)
    yield "procMount", any(one.proc_mount != "Default" for one in contexts)
    yield "forbidden sysctls", any(one.name not in _SYSCTLS for one in spec.security_context.sysctls)
    yield "unconfined seccompProfile", any(one.seccomp_profile.type == "Unconfined" for one in contexts)
    yield "unconfined AppArmor", any(one.app_armor_profile.type == "Unconfined" for one in contexts)
    options = (one.se_linux_options for one in contexts)
    yield (
        "seLinuxOptions",
        any(
            one.get("user") or one.get("role") or one.get("type", "") not in _SELINUX_TYPES for one in options
        ),
    )


def _restricted(spec: TemplateSpec) -> Iterator[tuple[str, bool]]:
    pod = spec.security_context
    contexts = [one.security_context for one in spec.init_containers + spec.containers]
    may_be_root = pod.run_as_non_root is False or not all(
        pod.run_as_non_root if one.run_as_non_root is None else one.run_as_non_root for one in contexts
    )
    yield "runAsNonRoot != true", may_be_root
    yield "runAsUser=0", any(one.run_as_user == 0 for one in (pod, *contexts))
    yield "restricted volume types", any(volume.nfs or volume.iscsi for volume in spec.volumes)
    if spec.os.name == "windows":
        return
    yield "allowPrivilegeEscalation != false", any(one.allow_privilege_escalation for one in contexts)
    sets = (one.capabilities for one in contexts)
    yield (
        "unrestricted capabilities",
        any("ALL" not in one.drop or {*one.add} - {"NET_BIND_SERVICE"} for one in sets),
    )
    profiles = (one.seccomp_profile.type or pod.seccomp_profile.type for one in contexts)
    yield "seccompProfile", any(profile not in _CONFINED for profile in profiles)
