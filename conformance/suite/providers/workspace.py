"""The folder of a run's cluster, and how a later run tells whether it was abandoned."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from conformance.suite.providers.cache import cache_dir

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
            # So that a command with another TMPDIR finds it.
            cache_dir().mkdir(parents=True, exist_ok=True)
            (cache_dir() / workspace.path.name).symlink_to(workspace.path)
            for link in cache_dir().glob(_NAMES):
                if link.is_symlink() and not link.exists():
                    link.unlink(missing_ok=True)
        return workspace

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
