"""Scenarios run side by side, except those that need the nodes to themselves."""

import threading


class Turns:
    """A run has an end, so one that waits to be alone gets its turn once the others have had theirs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: dict[str, bool] = {}

    def take(self, holder: str, alone: bool, seconds: float) -> bool:
        def is_free() -> bool:
            return not (self._running if alone else any(self._running.values()))

        with self._changed:
            if granted := self._changed.wait_for(is_free, seconds):
                self._running[holder] = alone
            return granted

    def give_back(self, holder: str) -> None:
        with self._changed:
            self._running.pop(holder, None)
            self._changed.notify_all()
