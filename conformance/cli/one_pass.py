"""Pauses the garbage collector for work whose objects live to the end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_one_pass() -> Iterator[None]:
    """The collector would only walk them: a large cluster's objects, or the modules of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
