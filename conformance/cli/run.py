"""`conformance run`: pytest, aimed at the shipped checks and blind to the working folder's own settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from conformance.clusters.versions import DEFAULT_VERSION, PROVIDERS, RELEASES
from conformance.errors import COULD_NOT_RUN, INTERRUPTED

if TYPE_CHECKING:
    import pytest

# Workers mostly wait, so there are more of them than a small machine has cores.
_MOST_WORKERS = 8
_PYTEST_ARGUMENTS = "pytest_arguments"


class _PassesOn(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_PYTEST_ARGUMENTS] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


@click.command(cls=_PassesOn)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--cluster",
    type=click.Choice(PROVIDERS),
    default="auto",
    show_default=True,
    help="Who provides the cluster.",
)
@click.option(
    "--kubernetes-version", type=click.Choice(list(RELEASES)), default=DEFAULT_VERSION, show_default=True
)
@click.option("--node-image", metavar="IMAGE", help="kind's node image, in place of the official one.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Run only the scenarios with this tag.")
@click.option("--shard", metavar="I/N", help="Run only the I-th of N parts of the scenarios.")
@click.option(
    "--report-dir", type=click.Path(file_okay=False, path_type=Path), help="Write the reports here."
)
@click.pass_context
def run(
    context: click.Context,
    paths: tuple[Path, ...],
    cluster: str,
    kubernetes_version: str,
    node_image: str | None,
    tags: tuple[str, ...],
    shard: str | None,
    report_dir: Path | None,
) -> int:
    """Prove each verdict on a throwaway real cluster.

    With no PATH it runs the bundled scenarios. Exits 0 if all passed, 1 if one failed, and 3 if it
    could not run or nothing ran.
    """
    import pytest

    from conformance.clusters.base import Wishes
    from conformance.clusters.providers import choose_provider
    from conformance.scenario.loading import load_scenarios
    from conformance.scenario.sharding import shard_of
    from conformance.shipped import CHECKS

    workers = min(_MOST_WORKERS, len(shard_of(load_scenarios(paths, tags), shard)))
    # Here as well as in the plugin, so that the answer comes before the workers have started.
    provider = choose_provider(cluster, Wishes(kubernetes_version, node_image=node_image)).provider
    options: dict[str, Sequence[object]] = {
        "cluster": [provider],
        "kubernetes-version": [kubernetes_version],
        "node-image": [node_image],
        "scenarios": paths,
        "tag": tags,
        "shard": [shard],
        "report-dir": [report_dir],
    }
    arguments = [
        str(CHECKS),
        *("-c", os.devnull, f"--rootdir={CHECKS}", "--noconftest", "--import-mode=importlib"),
        # These would leave folders behind.
        *("-p", "no:cacheprovider", "-p", "no:tmpdir"),
        *("-W", "ignore::pytest.PytestAssertRewriteWarning"),
        *("-qq", "-rN", "-o", "console_output_style=classic", "--conformance-screen"),
        *(f"--numprocesses={workers if workers > 1 else 0}", "--maxschedchunk=1"),
        *(f"--conformance-{flag}={value}" for flag, values in options.items() for value in values if value),
        *context.meta[_PYTEST_ARGUMENTS],
    ]
    failures = _Failures()
    status = pytest.main(arguments, plugins=[failures])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        click.echo("error: No scenario was selected. Check the arguments after `--`.", err=True)
    if status in (pytest.ExitCode.OK, INTERRUPTED):
        return int(status)
    # xdist reports a stop at the first failure (-x) as an interruption.
    failed = failures.seen and status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)
    return 1 if failed else COULD_NOT_RUN


class _Failures:
    seen = False

    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        self.seen = self.seen or report.failed
