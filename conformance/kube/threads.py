"""Work that may be abandoned. A thread pool waits for its threads, and so for a server that has stalled."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, as_completed
from functools import partial
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")
_AT_ONCE = 8


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def map_at_once(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """In the order of the items. The first failure is raised without waiting for the others."""
    futures = [in_background(partial(work, item)) for item in items]
    for future in as_completed(futures):
        future.result()
    return [future.result() for future in futures]


def map_in_turns(work: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """A few at once, to spare the server."""
    turns = (items[at : at + _AT_ONCE] for at in range(0, len(items), _AT_ONCE))
    return [result for some in turns for result in map_at_once(work, some)]
