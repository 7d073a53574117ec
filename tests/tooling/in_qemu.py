"""`python -m tests.tooling.in_qemu [SUITE]` runs the headline scenarios on a whole Debian under QEMU.

The guest has Debian's kernel, systemd and cgroup v2, and no network. They run as root and as another user.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.clusters.embedded.programs import fetch_programs
from conformance.clusters.versions import DEFAULT_VERSION

CHECKOUT = Path(__file__).parents[2]
FILES = Path(__file__).with_name("guest_files")
PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
PACKAGES = "systemd-sysv,kmod,python3,uidmap,passwd"
# This flavour finds an NVMe disk with no initial RAM disk.
KERNEL = "linux-image-cloud-amd64"
USER_CACHE = "home/ada/.cache/pending-conformance"
SECONDS = 3600


def run(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, **options)


def build(suite, root):
    options = ("--quiet", "--variant=apt", f"--include={PACKAGES},{KERNEL},tiny-initramfs")
    run("unshare", "--mount", "mmdebstrap", *options, suite, root)
    wheel = ("--quiet", "--no-compile", "--only-binary=:all:", f"--python-version={PYTHONS[suite]}")
    platforms = [f"--platform=manylinux_2_{minor}_x86_64" for minor in (17, 28, 34)]
    site = f"usr/local/lib/python{PYTHONS[suite]}/dist-packages"
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", f"--wheel-dir={root}/tmp", CHECKOUT)
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        *wheel,
        *platforms,
        f"--target={root / site}",
        *root.glob("tmp/*.whl"),
    )
    shutil.copy(FILES / "patient.py", root / site)
    shutil.copy(FILES / "trial.sh", root / "usr/local/bin")

    inside = ("unshare", "--mount", "--pid", "--fork", f"--mount-proc={root}/proc", "chroot", root)
    run(*inside, "python3", "-m", "compileall", "-qq", "-x", "kubernetes", f"/{site}")
    run(*inside, "useradd", "--create-home", "ada")
    kubernetes = fetch_programs(DEFAULT_VERSION).kubernetes
    shutil.copytree(kubernetes, root / USER_CACHE / kubernetes.name, symlinks=True)
    # The guest takes containerd from its own release of Debian.
    fetch = ("python3", "-m", "conformance", "cache", "prefetch", "--cluster=embedded")
    run(*inside, *fetch, env={"PATH": "/usr/sbin:/usr/bin", "CONFORMANCE_CACHE_DIR": f"/{USER_CACHE}"})
    run(*inside, "chown", "-R", "ada:", "/home/ada")


def boot(root, disk):
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "4G")
    settings = "root=/dev/nvme0n1 rw console=ttyS0 quiet mitigations=off systemd.run=/usr/local/bin/trial.sh"
    endings = "systemd.run_success_action=poweroff systemd.run_failure_action=poweroff"
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", str(os.cpu_count()), "-m", "6G"),
        *("-nographic", "-no-reboot", "-nic", "none", "-monitor", "none"),
        *("-drive", f"file={disk},format=raw,if=none,id=disk", "-device", "nvme,drive=disk,serial=1"),
        *("-kernel", str(next(root.glob("boot/vmlinuz-*"))), "-append", f"{settings} {endings}"),
    ]
    lines = []
    timed = ["timeout", str(SECONDS), *command]
    with subprocess.Popen(
        timed, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as guest:
        for line in guest.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return "".join(lines)


def main(suite="trixie"):
    if os.geteuid() or not all(map(shutil.which, ("qemu-system-x86_64", "mmdebstrap", "mke2fs"))):
        sys.exit("This needs root, and: apt-get install qemu-system-x86 mmdebstrap e2fsprogs")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        build(suite, root)
        said = boot(root, Path(folder, "disk"))
    sys.exit(
        not all(text in said for text in ("cgroup2fs", "root exited 0", "ada exited 0", "no cgroup was left"))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
