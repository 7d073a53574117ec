"""A command line that cannot be followed exits 3, and says what to do."""

import subprocess
import sys

import pytest

from conformance.errors import InputError
from conformance.suite.providers import lifecycle as providers
from conformance.suite.settings import Settings


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["doctor", "--grace", "5"], "as in 30s"),
        (["doctor", "--now", "yesterday"], "as in 2026"),
        (["doctor", "train"], "KIND/NAME"),
        (["doctor", "-A", "-n", "team"], "not both"),
        (["doctor", "-n", "caf\udce9"], "not UTF-8"),
        (["doctor", "job/caf\udce9"], "not UTF-8"),
        (["wait", "job/train", "job/caf\udce9"], "not UTF-8"),
        (["fit", "--requests", "cpu=1", "-n", "caf\udce9"], "not UTF-8"),
        (["doctor", "--from", "absent.json"], "No such file"),
        (["doctor", "--kubeconfig", "absent"], "no kubeconfig at absent"),
        (["doctor", "--bogus"], "No such option"),
        (["explain", "HeldByRuningJob"], "Did you mean 'HeldByRunningJob'"),
        (["run", "--shard", "0/2"], "as in 2/3"),
        (["run", "--shard", "1/999"], "fewer shards"),
        (["run", "--patience", "0"], "from 1 to 100"),
        (["run", "--patience", "1.5"], "a whole number"),
        (["run", "--tag", "cor"], "Did you mean 'core'"),
        (["run", "--kubernetes-version", "1.20"], "1.34"),
        (["run", "--kubernetes-version", "1.33,latest"], "'latest' is not a version"),
        (["run", "--feature-gates", "EnvFiles"], "Name=true"),
        (["cache", "prefetch", "--kubernetes-version", "1.28"], "1.29 or later"),
    ],
)
def test_bad_usage_exits_3_and_says_what_to_do(cli, arguments, hint):
    code, _, err = cli(*arguments)
    assert code == 3
    assert hint in err


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--kubeconfig x", "is for --cluster existing"),
        ("--cluster embedded --allow-disruptive", "is for --cluster existing"),
        ("--dry-run", "is for --cluster existing"),
        ("--cluster existing --kubernetes-version 1.30", "its own version"),
        ("--cluster existing --kubernetes-version 1.33,1.34", "its own version"),
        ("--cluster existing --feature-gates EnvFiles=true", "is for --cluster kind or embedded"),
        ("--cluster embedded --feature-gates KubeletInUserNamespace=false", "needs KubeletInUserNamespace"),
        ("--kubernetes-version 1.33,1.34 --node-image mine", "A node image has one version"),
        ("--kubernetes-version 1.33,1.34 --baseline absent.json", "Cannot use absent.json as a report"),
        ("--cluster existing --load-image app:1", "is for --cluster kind or embedded"),
        ("--cluster embedded --kind-config kind.yaml", "is for --cluster kind"),
        ("--kind-config absent.yaml", "there is no file absent.yaml"),
        ("--cluster existing --context=", "is empty"),
        ("--cluster existing --cleanup-timeout 5", "with a unit"),
        ("--cluster existing --registry-listen :5000", "also needs --registry-address"),
        ("--baseline absent.json", "Cannot use absent.json as a report"),
        ("--classifier absent:classify", "PYTHONPATH"),
        ("--classifier os:sep", "not a function"),
        ("--classifier no-such-program", "name its interpreter"),
        ("--classifier-map map.yaml", "with --classifier"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(cli, monkeypatch, tmp_path, flags, hint):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    code, _, err = cli("run", "--tag", "core", *flags.split())
    assert (code, hint in err) == (3, True), err


def test_a_run_that_selects_nothing_exits_3():
    command = [sys.executable, "-m", "conformance", "run", "--", "-n0", "-k", "nothing-by-this-name"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "No scenario was selected" in done.stderr) == (3, True)


def test_a_node_image_is_not_silently_ignored():
    with pytest.raises(InputError, match="--cluster kind"):
        providers.choose_provider(Settings(cluster="embedded", node_image="mine"))
