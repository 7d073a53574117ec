"""The command of `wait -- COMMAND`: where it is aimed, and how it is started and stopped."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from conformance.errors import InputError

# As long as Kubernetes gives a pod after SIGTERM.
_STOP_SECONDS = 30
# Helm has a --timeout of its own, and may first roll back. Killed, it leaves a release that refuses upgrades.
_HELM_STOP_SECONDS = 900
_CONTEXT_FLAGS = {"helm": "--kube-context", "kubectl": "--context", "oc": "--context"}
# Helm handles SIGTERM only in the first two. Any other would die with its release still pending.
_HELM_VERBS = ("install", "upgrade", "rollback", "uninstall", "delete", "del", "un")
_INTERRUPTIBLE = _HELM_VERBS[:2]


class Destination(NamedTuple):
    """The cluster and the namespace, as far as flags name them."""

    kubeconfig: str | None
    context: str | None
    namespace: str | None


class Installer:
    """Leaving the `with` block stops the command, if it still runs."""

    def __init__(
        self,
        command: Sequence[str],
        notify: Callable[[str], None],
        stdout: int | None = None,
    ) -> None:
        if not command or isinstance(command, str):
            raise InputError("Give the command as its words, as in `-- helm upgrade shop ./chart`.")
        self.name = Path(command[0]).name
        self._command, self._notify, self._stdout = list(command), notify, stdout
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._cleanup:
            if self._process and self._process.poll() is None:
                self._stop(self._process)

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    def agree_with(self, ours: Destination) -> Destination:
        """To watch one place while the command changes another would pass whatever was there before."""
        agreed = []
        for name, own, its in zip(Destination._fields, ours, self._destination(), strict=True):
            is_same = own == its or (name == "kubeconfig" and _resolved(own) == _resolved(its))
            if own and its and not is_same:
                raise InputError(f"wait has the {name} '{own}', and {self.name} '{its}'. Give both the same.")
            agreed.append(own or its)
        return Destination(*agreed)

    def check_namespace(self, watched: str, default: str) -> None:
        """Only Helm's is certain, since kubectl may find a namespace in its manifests."""
        if self.name == "helm" and (self._destination().namespace or default) != watched:
            raise InputError(
                f"wait would watch namespace '{watched}', and helm install into '{default}'."
                " Give helm the same -n."
            )

    def start(self, destination: Destination) -> None:
        environment = os.environ | self._aimed_at(destination)
        try:
            self._process = subprocess.Popen(self._command, stdout=self._stdout, env=environment)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise InputError(f"Cannot run {self._command[0]}: {why}. Check the words after `--`.") from None

    def _destination(self) -> Destination:
        if self.name not in _CONTEXT_FLAGS:
            return Destination(None, None, None)
        variables = os.environ if self.name == "helm" else dict[str, str]()
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--kubeconfig", nargs="?")
        parser.add_argument(_CONTEXT_FLAGS[self.name], dest="context", nargs="?")
        parser.add_argument("-n", "--namespace", nargs="?")
        flags = parser.parse_known_args(self._command[1:])[0]
        return Destination(
            flags.kubeconfig,
            flags.context or variables.get("HELM_KUBECONTEXT"),
            flags.namespace or variables.get("HELM_NAMESPACE"),
        )

    def _aimed_at(self, destination: Destination) -> dict[str, str]:
        """Every client merges the files of KUBECONFIG, and takes its context from the first."""
        files = destination.kubeconfig or os.environ.get("KUBECONFIG") or str(Path.home() / ".kube/config")
        if destination.context:
            first = self._cleanup.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json"))  # noqa: SIM115
            json.dump({"apiVersion": "v1", "kind": "Config", "current-context": destination.context}, first)
            first.flush()
            files = os.pathsep.join((first.name, files))
        return {"KUBECONFIG": files} if destination.kubeconfig or destination.context else {}

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        """With all that it has started, since a script that is told to stop leaves its Helm running."""
        parent = psutil.Process(process.pid)
        verbs = {one: _helm_verb(one) for one in (parent, *parent.children(recursive=True))}
        self._notify(f"Stopping {self.name}.")
        for one, verb in verbs.items():
            if verb is None or verb in _INTERRUPTIBLE:
                with suppress(psutil.Error):
                    one.terminate()
            else:
                self._notify(f"Letting `helm {verb}` end by itself, since a signal would lock its release.")
        began = time.monotonic()
        while left := list(filter(_is_running, verbs)):
            allowed = _HELM_STOP_SECONDS if any(map(verbs.get, left)) else _STOP_SECONDS
            if time.monotonic() - began > allowed:
                self._notify(f"Killing {self.name}, which has not ended {allowed} s after SIGTERM.")
                for one in left:
                    with suppress(psutil.Error):
                        one.kill()
                break
            time.sleep(0.05)
        process.wait()


def _resolved(path: str | None) -> Path:
    return Path(path or "").resolve()


def _helm_verb(process: psutil.Process) -> str | None:
    with suppress(psutil.Error):
        if process.name().startswith("helm"):
            return next((word for word in process.cmdline() if word in _HELM_VERBS), None)
    return None


def _is_running(process: psutil.Process) -> bool:
    """In a container with no init, nobody reaps an orphan."""
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
