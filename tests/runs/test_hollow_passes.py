"""Charts that are broken, though no pod in the scenario's namespace says so at first."""

import json
import re
from base64 import b64encode

OK = {"expect": {"verdict": "ok", "giveUpAfter": "0s"}}
HOLDS = {"expect": {"verdict": "ok", "holds": "40s"}}
PASSWORD = "correct-horse-battery"


def thing(api_version, kind, name, metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | (metadata or {}), **fields}


def workload(kind, script="sleep 999", metadata=None, pod=None, spec=None, **container):
    main = {"name": "main", "image": "{{ .Values.image }}", "command": ["sh", "-c", script]} | container
    template = {"metadata": {"labels": {"app": kind}}, "spec": {"containers": [main]} | (pod or {})}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
        return thing(
            "batch/v1", kind, "job", metadata, spec={"backoffLimit": 0, "template": template} | (spec or {})
        )
    selector = {"matchLabels": {"app": kind}}
    return thing("apps/v1", kind, "web", metadata, spec={"selector": selector, "template": template})


def lab(ready):
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    group, names = f"{ready.lower()}.test", {"plural": "labs", "kind": "Lab"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    definition = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"labs.{group}", spec=spec)
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {"apply": [definition, thing(f"{group}/v1", "Lab", "mine", status=status)]}


HOOK = {"annotations": {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}}
ELSEWHERE = {"namespace": "default"}
SERVICE = thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
LOGIN = {"plain": "{{ .Values.password }}", "random": "{{ randAlpha 9 }}-made-up"}
LIVENESS = {"httpGet": {"path": "/wrong", "port": 80}, "periodSeconds": 3, "initialDelaySeconds": 6}
# Each chart's objects, the steps after it, and what its failure says. None is a pass.
CASES = {
    "elsewhere": (
        [workload("Deployment", metadata=ELSEWHERE, image="{{ .Values.missing }}")],
        [OK],
        "in default.*ImageNotFound",
    ),
    "well-elsewhere": ([workload("Deployment", metadata=ELSEWHERE)], [OK], None),
    "dropped": ([SERVICE, workload("Job", "true", HOOK)], [OK], "allowEmpty.*workloads +at least one"),
    "meant": ([SERVICE], [{"expect": {"verdict": "ok", "allowEmpty": True}}], None),
    "no-node": ([workload("DaemonSet", pod={"nodeSelector": {"a": "b"}})], [OK], "DaemonSet/web +a node"),
    "late": (
        [workload("Deployment", "sleep 8; echo out of luck; exit 1")],
        [HOLDS],
        r"CrashLoop.*exit code 1.*\| out of luck",
    ),
    "liveness": (
        [workload("Deployment", livenessProbe=LIVENESS)],
        [HOLDS],
        "CrashLoop.*failed liveness probe",
    ),
    "hook": ([workload("Job", "echo no such table; exit 7", HOOK)], [OK], r"exit code 7.*\| no such table"),
    "gone": (
        [workload("Job", "exit 1", spec={"ttlSecondsAfterFinished": 0}), workload("Deployment")],
        [{"assert": {"object": "Job/job", "absent": True}}, OK],
        "Job/job: stuck",
    ),
    "secret": (
        [
            thing("v1", "Secret", "login", stringData=LOGIN),
            workload(
                "Job",
                "echo is $plain $random; printf $plain | base64; exit 1",
                envFrom=[{"secretRef": {"name": "login"}}],
            ),
        ],
        [OK],
        r"\| is \*\*\* \*\*\*\n  \| \*\*\*",
    ),
    "unready-lab": ([workload("Deployment")], [OK, lab("False"), OK], "Lab/mine: stuck, RESOURCE_NOT_READY"),
    "ruled-lab": ([SERVICE], [lab("Unknown"), OK], None),
    "ready-lab": ([SERVICE], [lab("True"), OK], None),
}


def test_ok_needs_evidence_wherever_the_chart_put_it(host):
    values = {"image": "${suite.busybox}", "missing": "${suite.missingImage}", "password": "${var.pw}"}
    for name, (objects, steps, _) in CASES.items():
        chart = host.folder / "own/charts" / name
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text(f"{{apiVersion: v2, name: {name}, version: 1.0.0}}")
        (chart / "templates/all.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
        requires = ["cluster-wide"] if name.endswith(("elsewhere", "lab")) else []
        steps = [{"helm": {"chart": f"charts/{name}", "set": values}}, *steps]
        host.scenario(f"own/{name}", json.dumps({"title": name, "requires": requires, "steps": steps}))
    (rules := host.folder / "rules.yaml").write_text(
        "- {apiVersion: unknown.test/v1, kind: Lab, current: true}"
    )
    run = host.start(host.folder / "own", f"--var=pw={PASSWORD}", f"--rules={rules}")

    assert run.wait() == 1
    results = {scenario["id"]: scenario for scenario in run.report["scenarios"]}
    for name, (*_, failure) in CASES.items():
        assert results[name]["outcome"] == ("failed" if failure else "passed"), results[name]["message"]
        assert re.search(failure or "", results[name]["message"], re.DOTALL), results[name]["message"]
    assert (results["late"]["cause"], results["hook"]["cause"]) == ("CrashLoop", "JobFailed")
    assert results["well-elsewhere"]["judged"] == ["Deployment/web in default"]
    assert "Deployment/web in default" in run.output
    written = run.output + "".join(file.read_text() for file in run.reports.rglob("*") if file.is_file())
    assert [
        text for text in (PASSWORD, b64encode(PASSWORD.encode()).decode(), "-made-up") if text in written
    ] == []
    assert host.leftovers() == []
