"""Makes every request to stop end in a complete cleanup."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays ignored.
    stops = [stop for stop in _STOPS if on_main_thread and signal.getsignal(stop) is not signal.SIG_IGN]
    previous = {stop: signal.signal(stop, handler) for stop in stops}
    try:
        yield
    finally:
        for stop, earlier in previous.items():
            signal.signal(stop, earlier)


@contextmanager
def stops_as_interrupts() -> Iterator[None]:
    """The first stop of any kind is a Ctrl-C. Later ones are dropped, or they would cut the cleanup short."""
    first = threading.Lock()

    def interrupt(_number: int, _frame: FrameType | None) -> None:
        if first.acquire(blocking=False):
            raise KeyboardInterrupt

    with _handled_by(interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds a stop back until the block has ended."""
    held: list[int] = []
    with _handled_by(lambda number, _frame: held.append(number)):
        yield
    if held:
        signal.raise_signal(held[0])
