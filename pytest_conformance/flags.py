"""The flags that `conformance run` and pytest share. `suite.plugin.settings` parses their values."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    help: str
    # A flag with none is a switch.
    metavar: str = ""
    repeats: bool = False
    default: str | None = None

    @property
    def attribute(self) -> str:
        return self.name.replace("-", "_")

    @property
    def dest(self) -> str:
        """The attribute of `config.option`, which a user's own tests may read."""
        shorter = {"kubernetes-version": "version", "tag": "tags"}
        return f"conformance_{shorter.get(self.name, self.attribute)}"


FLAGS = (
    Flag("cluster", "auto (the default), or a provider: kind, embedded or existing.", "NAME", default="auto"),
    Flag("kubernetes-version", "A minor or a patch. The default is the provider's newest.", "VERSION"),
    Flag("feature-gates", "Set these in every component of the cluster.", "NAME=BOOL,..."),
    Flag("node-image", "kind's node image, in place of the official one.", "IMAGE"),
    Flag("kind-config", "kind's own configuration, to which the suite adds what it needs.", "FILE"),
    Flag("load-image", "Give the nodes this image, of Docker or podman.", "NAME|ARCHIVE", repeats=True),
    Flag("tag", "Run only the scenarios with this tag.", "TAG", repeats=True),
    Flag("var", "Set ${var.NAME} in the scenarios.", "NAME=VALUE", repeats=True),
    Flag("profile", "The cluster's house rules, pools and waivers.", "FILE"),
    Flag("require", "Fail the run if such a scenario is unsupported.", "all|TAG|ID", repeats=True),
    Flag("repeat", "Run each scenario N times, for more samples of latency.", "N"),
    Flag("as-written", "Add neither safeguards nor the profile's rules to the scenarios' pods."),
    Flag("reuse", "Use the cluster that `conformance up` holds."),
    Flag("keep", "Leave each failed scenario's namespace, and the cluster, until Ctrl-C."),
    Flag("shard", "Run only the I-th of N parts of the scenarios.", "I/N"),
    Flag("patience", "Wait N times as long, for a slow machine or cluster.", "N"),
    Flag("report-dir", "Write the reports here.", "DIR"),
    Flag("classifier", "Test this classifier in place of ours.", "MODULE:FUNCTION|COMMAND"),
    Flag("classifier-map", "Says which fields it answers, and maps its words to ours.", "FILE"),
    Flag("kubeconfig", "existing: in place of KUBECONFIG or ~/.kube/config.", "FILE"),
    Flag("context", "existing: in place of the current context.", "NAME"),
    Flag("allow-disruptive", "existing: also run what changes or fills a node, or could preempt."),
    Flag("allow-run", "existing: also run the scenarios with a `run` step."),
    Flag("workload-image", "existing: a static busybox that the nodes can pull.", "IMAGE"),
    Flag("large-image", "existing: an image that takes a while to pull.", "IMAGE"),
    Flag("registry-address", "existing: where the nodes reach the suite's registry.", "HOST[:PORT]"),
    Flag("registry-listen", "existing: where that registry listens, if not there.", "HOST:PORT"),
    Flag("cleanup-timeout", "existing: how long the cleanup may take. The default is 3m.", "DURATION"),
)
PYTEST_FLAGS = (
    Flag("scenarios", "Also run the scenarios in this file or folder.", "PATH", repeats=True),
    Flag("screen", "Print a line for each scenario, and live progress."),
)
