"""Runs the programs that steps call on this machine: Helm, kustomize and a user's scripts."""

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from conformance.errors import InputError
from conformance.files.documents import flatten
from conformance.files.yaml_loader import yaml_documents
from conformance.kube.writing import Manifest
from conformance.suite.providers.conda import conda_packages
from conformance.suite.providers.processes import Finished as Finished
from conformance.suite.providers.processes import execute
from conformance.suite.timeouts import RENDER_SECONDS

# Each would aim Helm or kubectl at some other cluster or namespace than its kubeconfig's.
_REDIRECTS = ("HELM_KUBE", "HELM_NAMESPACE", "HELM_DRIVER", "KUBERNETES_MASTER")


def find_program(name: str, package: str) -> str:
    """The user's own, else conda-forge's."""
    return shutil.which(name) or str(conda_packages(f"tool-{name}", [package]) / "bin" / name)


def run_program(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    seconds: float = RENDER_SECONDS,
    check: Callable[[], None] = lambda: None,
    capture: bool = True,
) -> Finished:
    """Without `capture`, all that it writes is for people."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_REDIRECTS)}
    env = inherited | dict(environment)
    try:
        return execute(
            command, seconds, env, cwd=folder, with_errors=not capture, capture=capture, check=check
        )
    except ValueError as error:
        raise InputError(f"Cannot run {command[0]}: {error}. Check its arguments and `env`.") from None
    except OSError as error:
        raise InputError(
            f"Cannot run {command[0]}: {error.strerror}. A script needs `chmod +x`, and a first line such"
            " as #!/bin/sh that ends as on Unix."
        ) from None


def output_of(finished: Finished, failure: str) -> bytes:
    """For a program that fails only on bad input."""
    if finished.code != 0:
        why = finished.tail if finished.code else ["It did not finish in time."]
        raise InputError(f"{failure}:", *(f"  {line}" for line in why))
    return finished.output


def as_yaml(value: object) -> bytes:
    """JSON that is YAML too, which has no surrogate pairs and takes control characters only as escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def manifests_in(output: bytes) -> list[Manifest]:
    """What Helm or kustomize has printed."""
    documents = flatten([msgspec.json.decode(document) for document in yaml_documents(output)])
    return [document for document in documents if isinstance(document, dict)]
