"""`conformance chart` on the chart in deploy/, whose watcher is ready only once it has read the cluster."""

from tests.tooling import watcher_image
from tests.tooling.chart import CHART


def test_it_installs_stays_up_and_uninstalls(host):
    image = watcher_image.save("registry.example/pending-conformance:test", host.folder)
    run = host.start(CHART, f"--load-image={image}", "--hold=3s", "--timeout=2m", command="chart")
    assert run.wait() == 0
    assert [(one["id"], one["outcome"]) for one in run.report["scenarios"]] == [
        ("pending-conformance/install[watcher]", "passed")
    ]
