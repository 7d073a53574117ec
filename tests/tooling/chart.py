"""Our own Helm chart, rendered or installed by the real Helm."""

import shlex
import subprocess

import yaml

from conformance.suite.steps.programs import find_program
from tests.checkout import ROOT

CHART = ROOT / "deploy"
NAME = "pending-conformance"
SUITE = "suite.enabled=true"


def helm(*arguments, settings=()):
    program = find_program("helm", "kubernetes-helm")
    return shlex.join([program, *map(str, arguments), "-n", NAME, *(f"--set={one}" for one in settings)])


def installing(*settings):
    return helm(
        "upgrade", "--install", "--create-namespace", "--reset-values", NAME, CHART, settings=settings
    )


def rendering(*settings, version="1.34.3"):
    return helm("template", NAME, CHART, f"--kube-version={version}", settings=settings)


def rendered(*settings, kind=None):
    objects = yaml.safe_load_all(subprocess.check_output(rendering(*settings), shell=True))
    return [one for one in objects if one and kind in (None, one["kind"])]


def applying(template, *settings):
    """One template alone, which leaves no record of a release in the cluster."""
    return f"{rendering(*settings)} --show-only=templates/{template}.yaml | kubectl apply -f -"
