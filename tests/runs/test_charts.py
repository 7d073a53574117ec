"""A team's own chart, overlay and scripts, with the real Helm, kustomize and kubectl."""

import os
import re
import shutil

import pytest

from tests.checkout import EXAMPLES
from tests.tooling.charts import commit, write
from tests.tooling.kubectl import kubectl_path

# By the test that each must fail: the kind at fault, the cause, the template and a part of the message.
FAULTS = {
    "install[missing-key]": ("Deployment", "MissingKey", "web.yaml", "key pasword"),
    "install[crash]": ("Deployment", "CrashLoop", "web.yaml", r"\| cat: .*settings.toml.?: No such file"),
    "install[failing-test]": ("Pod", "PodFailed", "tests/answers.yaml", r"its tests: .*\| wget: .*404"),
    "upgrade[changing-selector]": ("Deployment", "ImmutableField", "web.yaml", "upgrading: .*spec.selector"),
    "drain[strict-budget]": ("PodDisruptionBudget", "DisruptionBudget", "web.yaml", "needs 1 healthy"),
    "restart[first-start-only]": (
        "StatefulSet",
        "CrashLoop",
        "database.yaml",
        r"drill: .*\| mkdir: .*exists",
    ),
    "install[bad-tag]": ("Deployment", "ImageNotFound", "web.yaml", "no-such-tag"),
    "install[wrong-port]": ("Deployment", "ProbeFailing", "web.yaml", "Unhealthy: Readiness probe failed"),
    "install[failing-hook]": ("Job", "CrashLoop", "migration.yaml", r"\| Migrating to schema not-a-number"),
    "install[oversized]": ("Deployment", "RequestsExceedEveryNode", "web.yaml", "1Pi"),
}
PASSES = [f"{test}[default]" for test in ("install", "upgrade", "restart", "drain")]
FILES = {
    "operator/Chart.yaml": "{apiVersion: v2, name: operator, version: 1.0.0}",
    "operator/crds/labs.yaml": """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: labs.a.test}
spec: {group: a.test, scope: Namespaced, names: {plural: labs, kind: Lab}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
""",
    "operator/templates/lab.yaml": "{apiVersion: a.test/v1, kind: Lab, metadata: {name: shared}}",
    # A definition among the templates, and a hook of that kind.
    "operator/templates/late.yaml": """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: desks.a.test}
spec: {group: a.test, scope: Namespaced, names: {plural: desks, kind: Desk}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
---
{apiVersion: a.test/v1, kind: Desk, metadata: {name: late, annotations: {helm.sh/hook: post-delete}}}
""",
    "overlay/kustomization.yaml": "{namespace: prod, resources: [lab.yaml], labels: [pairs: {team: ours}]}",
    "overlay/lab.yaml": "{apiVersion: a.test/v1, kind: Lab, metadata: {name: mine}}",
    "setup.yaml": """\
title: The operator is installed once
setup: true
requires: [cluster-wide]
steps:
  - helm: operator
  - run: [sh, -c, 'kubectl get lab shared && echo "$0" >> setups', "${suite.namespace}"]
""",
    "labs.yaml": """\
title: A custom resource of the shared operator
matrix: {name: [a, b]}
steps:
  - kustomize: overlay
  - assert: {object: lab/mine, matches: {metadata: {labels: {team: ours}}}}
  - run: [kubectl, create, configmap, "${matrix.name}"]
  - delete: "ConfigMap/${matrix.name}"
  - assert: {object: "cm/${matrix.name}", absent: true}
  - run: [grep, -x, "${suite.setupNamespace}", setups]
""",
    "mismatch.yaml": """\
title: A field is not as it should be
steps:
  - kustomize: overlay
  - assert: {object: Lab/mine, matches: {metadata: {labels: {team: theirs}}}, within: 1s}
""",
    "hangs.yaml": """\
title: It hangs
steps:
  - run: {command: [sh, -c, 'echo begun; sleep 999 & sleep 999'], within: 1s}
""",
    "trespasses.yaml": "title: It leaves its namespace\nsteps:\n  - run: [kubectl, create, namespace, mine]",
}


@pytest.mark.parametrize(
    "tests",
    [[*PASSES, *list(FAULTS)[:1]], pytest.param(list(FAULTS)[1:], marks=pytest.mark.long)],
    ids=["passes-and-one-fault", "other-faults"],
)
def test_the_example_chart_passes_and_each_planted_fault_fails_with_its_cause(host, tests):
    repo, summary = host.folder / "repo", host.folder / "summary.md"
    shutil.copytree(EXAMPLES / "chart/shop", repo / "shop")
    faults = {file.stem: file.read_text() for file in (EXAMPLES / "chart/faults/values").iterdir()}
    commit(repo, {f"shop/ci/{name}-values.yaml": text for name, text in (faults | {"default": ""}).items()})
    flags = [
        "--upgrade-from=HEAD",
        "--drill=restart",
        "--drill=drain",
        "--hold=1s",
        "--set=image=${suite.busybox}",
    ]
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    selection = ["--", f"-n{len(tests)}", "-k", " or ".join(tests)]
    run = host.start(repo, *flags, *selection, command="chart", **github)

    assert run.wait() == 1
    assert len(FAULTS) == len(faults)
    results = {one["id"].removeprefix("shop/"): one for one in run.report["scenarios"]}
    outcomes = {name: "failed" if name in FAULTS else "passed" for name in tests}
    assert {name: one["outcome"] for name, one in results.items()} == outcomes, run.output
    for name in FAULTS.keys() & tests:
        (kind, cause, template, text), message = FAULTS[name], results[name]["message"]
        line = (repo / "shop/templates" / template).read_text().splitlines().index(f"kind: {kind}") + 1
        assert (
            f"\n::error file=shop/templates/{template},line={line},title=shop/{name}%3A {cause}::"
            in run.output
        )
        assert re.search(text, message, re.DOTALL), message
        assert message in summary.read_text()
        assert "settings.toml" not in (run.reports / results[name]["snapshot"]).read_text()
    assert host.leftovers() == []


def test_a_teams_own_scenarios_install_build_and_run_scripts(host):
    write(host.folder / "own", FILES)
    environment = {
        "PATH": f"{kubectl_path().parent}{os.pathsep}{os.environ['PATH']}",
        # What a user has set for their own cluster must not aim Helm there.
        "HELM_KUBECONTEXT": "production",
        "HELM_KUBETOKEN": "theirs",
    }
    run = host.start(host.folder / "own", **environment)

    assert run.wait() == 1
    results = {scenario["id"]: scenario for scenario in run.report["scenarios"]}
    assert {name: result["outcome"] for name, result in results.items()} == {
        **dict.fromkeys(("labs[name=a]", "labs[name=b]"), "passed"),
        **dict.fromkeys(("mismatch", "hangs", "trespasses"), "failed"),
    }
    for name, text in {
        "mismatch": r'mismatch.yaml:4: .*Lab/mine .metadata.labels.team +"theirs" +"ours"',
        "hangs": r"hangs.yaml:3: .*did not end within 1s.*\| begun",
        "trespasses": "trespasses.yaml:3: .*exits 1.*forbidden",
    }.items():
        assert re.search(text, results[name]["message"], re.DOTALL), results[name]["message"]
    assert len((host.folder / "own/setups").read_text().split()) == 1
    assert host.leftovers() == []


@pytest.mark.long
def test_the_example_scenario_passes(host):
    run = host.start(EXAMPLES / "chart/scenarios")
    assert run.wait() == 0, run.output
