"""The life of a run's cluster and its folder: choosing, starting, tearing down, and sweeping up."""

import os
import pkgutil
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from conformance.errors import ClusterError, InputError
from conformance.suite.providers.base import Cluster
from conformance.suite.providers.cache import cache_dir
from conformance.suite.providers.images import check_source
from conformance.suite.providers.options import PROVIDER_TABLE, ClusterOptions
from conformance.suite.providers.processes import uninterrupted

_PREFIX = "pending-conformance-"
_NAMES = _PREFIX + "[0-9a-f]" * 8
# A folder is made a moment before it is locked, so one with no lock file may be brand new.
_UNLOCKED_SECONDS = 60


class Workspace:
    """A run's private temporary folder. Its lock tells a run that is going from one that was killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / "lock", thread_local=False)

    @property
    def run_id(self) -> str:
        return self.path.name.removeprefix(_PREFIX)

    @classmethod
    def create(cls) -> Self:
        workspace = cls(Path(tempfile.gettempdir()).resolve() / f"{_PREFIX}{secrets.token_hex(4)}")
        workspace.path.mkdir(mode=0o700)
        workspace._lock.acquire()
        (workspace.path / "locked").touch()
        # A cache may be read-only.
        with suppress(OSError):
            workspace._link_from_cache()
        return workspace

    def _link_from_cache(self) -> None:
        """So that a command with another TMPDIR finds it."""
        cache_dir().mkdir(parents=True, exist_ok=True)
        (cache_dir() / self.path.name).symlink_to(self.path)
        for link in cache_dir().glob(_NAMES):
            if link.is_symlink() and not link.exists():
                link.unlink(missing_ok=True)

    @classmethod
    def abandoned(cls) -> Iterator[Self]:
        """This user's workspaces whose runs are gone. Each is locked, so two sweeps never meet in one."""
        for workspace in cls._of_this_user(anywhere=False):
            path = workspace.path
            with suppress(OSError, Timeout):
                if (path / "locked").exists() or time.time() - path.lstat().st_mtime > _UNLOCKED_SECONDS:
                    workspace._lock.acquire(blocking=False)
            if workspace._lock.is_locked:
                yield workspace

    @classmethod
    def in_use(cls, anywhere: bool = True) -> Iterator[Self]:
        """`anywhere` includes those under another TMPDIR."""
        for workspace in cls._of_this_user(anywhere):
            try:
                if (workspace.path / "locked").exists():
                    workspace._lock.acquire(blocking=False)
                    workspace.release()
            except Timeout:
                yield workspace

    @classmethod
    def _of_this_user(cls, anywhere: bool) -> list[Self]:
        paths, found = set(Path(tempfile.gettempdir()).resolve().glob(_NAMES)), []
        if anywhere:
            paths.update(link.resolve() for link in cache_dir().glob(_NAMES))
        for path in sorted(paths):
            with suppress(OSError):
                if not path.is_symlink() and (
                    not hasattr(os, "getuid") or path.lstat().st_uid == os.getuid()
                ):
                    found.append(cls(path))
        return found

    def release(self) -> None:
        """Leaves the folder for a later sweep."""
        self._lock.release()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with suppress(OSError):
            (cache_dir() / self.path.name).unlink()
        self.release()


def choose_provider(name: str, options: ClusterOptions) -> type[Cluster]:
    """`auto` never means the user's current cluster. Raises if this host cannot run the choice."""
    names = [key for key, row in PROVIDER_TABLE.items() if key == name or (name == "auto" and row.throwaway)]
    # A flag that would be ignored is refused, since its author believes that it applies.
    for option in options.given():
        takers = [key for key, row in PROVIDER_TABLE.items() if option in row.takes]
        if not (names := [key for key in names if key in takers]):
            flag = option.replace("_", "-")
            raise InputError(f"--{flag} is for --cluster {' or '.join(takers)}. Use that, or leave it out.")
    provider = next((found for found in map(_load, names) if found.suits_host()), _load(names[0]))
    provider.check(options)
    for source in options.load_image:
        check_source(source)
    return provider


def _load(name: str) -> type[Cluster]:
    provider: type[Cluster] = pkgutil.resolve_name(PROVIDER_TABLE[name].cluster)
    return provider


def sweep() -> None:
    """Removes what killed runs left. A cluster that cannot be deleted now keeps its record for next time."""
    for workspace in Workspace.abandoned():
        try:
            for name in PROVIDER_TABLE:
                _load(name).remove_abandoned(workspace.path)
        except ClusterError as error:
            print(f"An earlier run's cluster could not be removed: {error}", file=sys.stderr)
            workspace.release()
        else:
            workspace.remove()


@contextmanager
def provide(
    provider: type[Cluster], options: ClusterOptions, announce: Callable[[str], None] = lambda _text: None
) -> Iterator[Cluster]:
    with provide_several(provider, [options], announce) as (cluster,):
        yield cluster


@contextmanager
def provide_several(
    provider: type[Cluster], each: Sequence[ClusterOptions], announce: Callable[[str], None]
) -> Iterator[list[Cluster]]:
    """They start side by side, and all get the first one's images."""
    sweep()
    with ExitStack() as stack:
        clusters = []
        for options in each:
            with uninterrupted():
                workspace = Workspace.create()
                clusters.append(provider(options, workspace.path, workspace.run_id))
                stack.callback(_tear_down, clusters[-1], workspace)
        announce(clusters[0].label + ", and another for the scenarios that run alone" * (len(each) > 1))
        for cluster in clusters:
            cluster.launch()
        for cluster in clusters:
            cluster.start()
        for source in each[0].load_image:
            announce(f"Loading the image {source}")
            for cluster in clusters:
                cluster.load_image(source)
        yield clusters


def _tear_down(cluster: Cluster, workspace: Workspace) -> None:
    with uninterrupted():
        try:
            cluster.stop()
        except ClusterError:
            workspace.release()
            raise
        workspace.remove()
