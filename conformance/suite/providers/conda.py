"""Programs from conda-forge, fetched into the cache."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import rattler

from conformance.errors import ClusterError
from conformance.suite.providers.cache import NEEDS_THE_NETWORK, cache_dir, cached, claim, say_fetching


def conda_packages(name: str, specs: Sequence[str], used_at: str | None = None) -> Path:
    """The prefix that holds these packages. rattler checks each against its digest.

    Some programs hold their own path: `used_at` is where the prefix will be mounted, if not in place.
    """

    def fill(prefix: Path) -> None:
        downloads = claim(cache_dir() / "conda-downloads")
        say_fetching(name)
        try:
            asyncio.run(_install(specs, prefix, used_at, downloads))
        # rattler's errors have no common base.
        except Exception as error:
            raise ClusterError(
                f"Cannot fetch {', '.join(specs)} from conda-forge: {error}\n{NEEDS_THE_NETWORK}"
            ) from None

    return cached(name, fill)


async def _install(specs: Sequence[str], prefix: Path, used_at: str | None, downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        alternative_target_prefix=used_at,
        execute_link_scripts=False,
    )
