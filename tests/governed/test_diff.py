"""Around an upgrade: a planted regression fails `diff` and leads the page, and noise does not."""

import re
from itertools import combinations, count

import pytest

from tests.checkout import bundled

PULL_SECONDS = 2
REGRESSIONS = {
    "a pool cannot pull": (
        lambda governed: governed.pool_cannot_pull("gpu"),
        # Longer than the back-off after a pull that fails by chance.
        "--var giveUpAfter=20s",
        r"Regressions \(\d\) pod-starts\[gpu\] passed → failed .*WORKLOAD_IMAGE_PULL_FAILED",
    ),
    "a StorageClass stops provisioning": (
        lambda governed: governed.storage_stops_provisioning(),
        "--var volumeWithin=25s",
        r"Regressions \(2\) storage-class\[standard\]\[general\] passed → failed .*ClaimUnbound",
    ),
    "pulls take three times as long": (
        lambda governed: governed.pulls_taking(3 * PULL_SECONDS),
        "",
        r"Slower \(\d\) .*pod-starts\[gpu\]: the image pull took",
    ),
}


@pytest.fixture(scope="module")
def measure(governed, sh, run, tmp_path_factory):
    """Makes a run, and gives the folder of its reports."""
    folder, numbers = tmp_path_factory.mktemp("runs"), count()
    command = f"{run} {bundled('pod-starts')} {bundled('storage-class')} --repeat 3"

    def measured(flags=""):
        reports = folder / str(next(numbers))
        sh(f"{command} {flags} --report-dir {reports} -- -n12", codes=[0, 1])
        return reports

    with governed.pulls_taking(PULL_SECONDS):
        yield measured


@pytest.fixture(scope="module")
def baseline(measure):
    return measure()


@pytest.mark.long
@pytest.mark.parametrize(("plant", "flags", "lead"), REGRESSIONS.values(), ids=REGRESSIONS)
def test_a_planted_regression_leads_the_page(governed, sh, measure, baseline, plant, flags, lead):
    with plant(governed):
        after = measure(flags)
    sh(f"conformance diff {baseline} {after} --max-slowdown 2 --report-dir {after}", codes=[1])
    first_section = (after / "report.html").read_text().split("<h2>")[1]
    text = " ".join(re.sub("<[^>]*>", " ", first_section).split())
    assert re.match(rf"Since the baseline ([^.]*\. ){{1,4}}{lead}", text), text


@pytest.mark.long
def test_unchanged_runs_raise_no_alarm(sh, measure, baseline):
    runs = [baseline, *(measure() for _ in range(5))]
    for pair in combinations(runs, 2):
        for before, after in (pair, reversed(pair)):
            said = sh(f"conformance diff {before} {after} --max-slowdown 2").stdout
            assert re.search(
                r"No regression, and no coverage lost\. Workloads: none of \d+ regressed", said
            ), said
