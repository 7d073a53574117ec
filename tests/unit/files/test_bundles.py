"""Support bundles of troubleshoot.sh and OpenShift's must-gather, laid out as those tools write them."""

import gzip
import io
import json
import os
import tarfile
import zipfile

import pytest
import yaml

from conformance.classifier.model.kinds import KINDS
from conformance.files import archives, load_snapshot, reading
from tests.objects import NOW, ago, node, running_job, service, thing, unscheduled, wedged

CONTROLLERS = ("deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs")
NAMESPACES = ("team", "kube-system", "kube-public")
PODS = [wedged(), unscheduled("queued"), running_job()]
EXPECTED = {"work": "ImageNotFound", "queued": "HeldByRunningJob"}


def listed(kind, items):
    return {"kind": f"{kind}List", "apiVersion": "v1", "metadata": {}, "items": items or None}


def support_bundle(pods=PODS):
    files = {"nodes.json": listed("Node", [node()])}
    files["namespaces.json"] = listed("Namespace", [{"metadata": {"name": name}} for name in NAMESPACES])
    for namespace in NAMESPACES:
        files[f"pods/{namespace}.json"] = listed("Pod", pods if namespace == "team" else [])
        for folder in (*CONTROLLERS, "events", "resource-quota", "limitranges"):
            files[f"{folder}/{namespace}.json"] = {"metadata": {}, "items": []}
    return {f"bundle/cluster-resources/{name}": json.dumps(one) for name, one in files.items()} | {
        "bundle/version.yaml": "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n",
        "bundle/analysis.json": '[{"name": "no kind"}]',
        "bundle/cluster-resources/pods/logs/team/work/main.log": "\0 not text",
        "bundle/cluster-resources/groups.json": '[{"name": "apps"}]',
    }


def must_gather(pods=PODS):
    files = {
        "cluster-scoped-resources/core/nodes/n1.yaml": node(),
        "namespaces/team/team.yaml": thing("Namespace", "team"),
        "namespaces/team/core/pods.yaml": listed("Pod", pods),
        "namespaces/team/core/events.yaml": listed("Event", []),
        **{f"namespaces/team/pods/{(name := pod['metadata']['name'])}/{name}.yaml": pod for pod in pods},
    }
    root = "must-gather.local.1/image-sha256-0"
    return {f"{root}/{name}": f"---\n{yaml.safe_dump(one)}" for name, one in files.items()} | {
        f"{root}/namespaces/team/core/secrets.yaml": "{{ never read",
        f"{root}/namespaces/team/pods/work/main/main/logs/current.log": "panic:",
    }


def as_tar(files, modified=None):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(text.encode()), modified.timestamp() if modified else 0
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def as_tgz(files, modified=None):
    return gzip.compress(as_tar(files, modified))


def as_zip(files, modified=None):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            if modified:
                member.date_time = modified.astimezone().timetuple()[:6]
            archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@pytest.fixture
def doctor(cli, tmp_path):
    """Takes the bytes of an archive, or the files of a folder."""

    def run(content, *flags):
        source = tmp_path / "given"
        if isinstance(content, bytes):
            source.write_bytes(content)
        else:
            for name, text in content.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_text(text)
        code, out, err = cli("doctor", "--from", source, "--now", ago("0s"), "-o", "json", *flags)
        return err if code == 3 else json.loads(out)

    return run


def causes(found):
    return {finding["name"]: finding["cause"] for finding in found["findings"]}


@pytest.mark.parametrize("pack", [dict, as_tar, as_tgz, as_zip])
def test_a_support_bundle_gives_the_live_answer(doctor, pack):
    found = doctor(pack(support_bundle()))
    assert (causes(found), found["unread"]) == (EXPECTED, [])


@pytest.mark.parametrize("pack", [dict, as_tgz, as_zip])
def test_must_gather_is_not_taken_to_hold_every_pod(doctor, pack):
    found = doctor(pack(must_gather()))
    assert causes(found) == EXPECTED | {"queued": "InsufficientResources"}
    assert {"jobs", "pods in other namespaces"} <= set(found["unread"])


@pytest.mark.parametrize("bundle", [support_bundle, must_gather])
def test_a_healthy_cluster_is_ok(doctor, bundle):
    assert doctor(bundle([service()]))["verdict"] == "ok"


def custom(kind, api_version, **fields):
    return thing(kind, "mine", **fields) | {"apiVersion": api_version}


ON_DEMAND = [kind for kind in KINDS if kind.on_demand]
TROUBLESHOOT_NAMES = {"persistentvolumes": "pvs", "persistentvolumeclaims": "pvcs"}


def one_of(kind):
    one = custom(kind.name, kind.api_version)
    return one if kind.namespaced else one | {"metadata": {"name": "mine"}}


def test_every_kind_is_found_where_each_tool_puts_it(tmp_path):
    files = {"support": support_bundle(), "gathered": must_gather()}
    for kind in ON_DEMAND:
        name, namespace = TROUBLESHOOT_NAMES.get(kind.plural, kind.plural), "/team" * kind.namespaced
        if not kind.group.endswith(".k8s.io"):
            place = f"custom-resources/{name}.{kind.group}" if kind.group else name
            files["support"][f"bundle/cluster-resources/{place}{namespace}.json"] = json.dumps([one_of(kind)])
        place = "namespaces/team" if kind.namespaced else "cluster-scoped-resources"
        files["gathered"][f"{place}/{kind.group or 'core'}/{kind.plural}/mine.yaml"] = yaml.dump(one_of(kind))
    missing = {}
    for tool, content in files.items():
        (tmp_path / tool).write_bytes(as_tar(content))
        snapshot = load_snapshot(tmp_path / tool)
        missing[tool] = {kind for kind in ON_DEMAND if not snapshot.all(kind.view)}
    # troubleshoot.sh collects none of these.
    assert missing == {"support": {k for k in ON_DEMAND if k.group.endswith(".k8s.io")}, "gathered": set()}


@pytest.mark.parametrize(
    ("folder", "workload"),
    [
        ("rayjobs.ray.io", custom("RayJob", "ray.io/v1")),
        ("pytorchjobs.kubeflow.org", custom("PyTorchJob", "kubeflow.org/v1")),
    ],
)
def test_a_custom_workload_with_no_pod_is_not_ok(doctor, folder, workload):
    plural, _, group = folder.partition(".")
    saved = {f"bundle/cluster-resources/custom-resources/{folder}/team.yaml": yaml.dump([workload])}
    gathered = {f"namespaces/team/{group}/{plural}/mine.yaml": yaml.dump(workload)}
    for files in (support_bundle([service()]) | saved, must_gather([service()]) | gathered):
        found = doctor(as_tar(files))
        assert (found["verdict"], list(causes(found))) == ("unknown", ["mine"])


def test_a_custom_resource_that_only_names_an_image_is_no_workload(doctor):
    engine = custom("EngineImage", "disks.test/v1", spec={"image": "a"}, status={"state": "deployed"})
    saved = {"bundle/cluster-resources/custom-resources/engines.disks.test/team.json": json.dumps([engine])}
    assert doctor(as_tar(support_bundle([service()]) | saved))["verdict"] == "ok"


def test_a_custom_resource_with_no_file_is_unread_only_if_it_could_not_be_listed(doctor):
    queued = thing(
        "Job", "train", meta={"labels": {"kueue.x-k8s.io/queue-name": "a"}}, spec={"suspend": True}
    )
    files, folder = support_bundle([]), "bundle/cluster-resources"
    files[f"{folder}/jobs/team.json"] = json.dumps([queued])
    assert "localqueues" in " ".join(doctor(as_tar(files))["unread"])
    files[f"{folder}/custom-resources/custom-resources-errors.json"] = '{"rayjobs.ray.io": "forbidden"}'
    assert doctor(as_tar(files))["unread"] == ["rayjobs"]


@pytest.mark.parametrize("pack", [as_tar, as_tgz, as_zip])
@pytest.mark.parametrize(("of_members", "expected"), [(NOW, ago("0s")), (None, ago("-1h"))])
def test_an_archive_is_judged_at_its_members_time_or_else_its_own(cli, tmp_path, pack, of_members, expected):
    (tmp_path / "given").write_bytes(pack(support_bundle(), of_members))
    os.utime(tmp_path / "given", (0, NOW.timestamp() + 3600))
    assert json.loads(cli("doctor", "--from", tmp_path / "given", "-o", "json").out)["now"] == expected


def test_an_archive_in_a_pipe(cli, pipe):
    pipe(as_tgz(support_bundle()))
    assert cli("doctor", "--from", "-").code == 2
    pipe(as_zip(support_bundle()))
    assert "cannot be read from a pipe" in cli("doctor", "--from", "-").err


def test_an_older_support_bundle_has_bare_arrays_with_no_kinds(doctor):
    bare = {key: value for key, value in wedged().items() if key not in ("kind", "apiVersion")}
    files = {
        "cluster-resources/pods/team.json": json.dumps([bare]),
        "cluster-resources/jobs/team.json": "null",
    }
    assert causes(doctor(files)) == {"work": "ImageNotFound"}


@pytest.mark.parametrize("damage", ["cut short", "refused"])
def test_a_namespace_whose_pods_are_lost_is_never_ok_and_spoils_no_other(doctor, damage):
    files, lost = support_bundle([service()]), "bundle/cluster-resources/pods/kube-system.json"
    if damage == "refused":
        del files[lost]
        files["bundle/cluster-resources/pods-errors.json"] = '{"kube-system": "pods is forbidden"}'
    else:
        files[lost] = files[lost][:30]
    found = doctor(files)
    assert (found["verdict"], found["unread"]) == ("unknown", ["pods in kube-system"])
    assert doctor(files, "-n", "kube-system")["verdict"] == "unknown"
    assert doctor(files, "-n", "team")["verdict"] == "ok"


def test_a_namespace_that_was_not_gathered_is_an_error(doctor):
    assert "Nothing that was read is in namespace 'shop'" in doctor(must_gather(), "-n", "shop")


def test_two_bundles_are_not_mixed(doctor):
    other = {f"other/{name}": text for name, text in support_bundle().items()}
    assert "two support bundles" in doctor(support_bundle() | other)


def test_an_archive_of_something_else_is_refused(doctor):
    assert "no support bundle or must-gather" in doctor(as_tgz({"chart/values.yaml": "a: 1"}))


@pytest.mark.parametrize("pack", [as_tar, as_tgz, as_zip])
@pytest.mark.parametrize("kept", [0.3, 0.5, 0.7])
def test_an_archive_that_is_cut_short_is_not_judged_in_part(doctor, pack, kept):
    whole = pack(support_bundle())
    assert "cut short" in doctor(whole[: int(len(whole) * kept) // 512 * 512 or 100])


@pytest.mark.parametrize("pack", [as_tgz, as_zip])
def test_an_archive_that_inflates_without_reason_is_refused(doctor, pack, monkeypatch):
    monkeypatch.setattr(reading, "FREE_INFLATION", 1 << 20)
    assert "inflates to over" in doctor(pack(support_bundle() | {"bundle/big.log": "a" * (16 << 20)}))


@pytest.mark.parametrize("pack", [as_tar, as_zip])
def test_an_archive_of_too_many_files_is_refused(doctor, pack, monkeypatch):
    monkeypatch.setattr(archives, "MOST_MEMBERS", 10)
    assert "over 10 files" in doctor(pack(support_bundle()))


@pytest.mark.parametrize("pack", [as_tar, as_zip])
def test_nothing_is_written_whatever_a_member_is_called(doctor, pack, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    strays = {"../stray": "x", str(tmp_path / "stray"): "x"}
    assert causes(doctor(pack(support_bundle() | strays))) == EXPECTED
    assert {path.name for path in tmp_path.rglob("*")} == {"here", "given"}


def test_no_link_leads_out_of_a_bundle(doctor, tmp_path):
    (tmp_path / "outside.json").write_text(json.dumps(listed("Pod", [wedged("outside")])))
    link = tmp_path / "given/bundle/cluster-resources/pods/link.json"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "outside.json")
    assert causes(doctor(support_bundle())) == EXPECTED
