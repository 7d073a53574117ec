"""Lets xdist workers call the controller, on this machine alone and with a key that only they are given."""

import secrets
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

from conformance.errors import ClusterError, ConformanceError


class LinkServer:
    def __init__(self, target: object) -> None:
        self._target = target
        self._key = secrets.token_bytes(32)
        # Linux has sockets that need neither a file, which a killed run would leave, nor a network.
        address = f"\0conformance-{secrets.token_hex(8)}" if sys.platform == "linux" else ("127.0.0.1", 0)
        self._listener = Listener(address, backlog=128, authkey=self._key)
        self._closed = False
        self.ticket = (self._listener.address, self._key)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        # Only a connection wakes a thread that is blocked in accept.
        with suppress(OSError):
            Client(self.ticket[0]).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                with suppress(OSError, EOFError, AuthenticationError):
                    threading.Thread(
                        target=self._answer, args=(self._listener.accept(),), daemon=True
                    ).start()

    def _answer(self, connection: "Connection[Any, Any]") -> None:
        with connection, suppress(OSError, EOFError):
            while True:
                method, arguments = connection.recv()
                try:
                    connection.send((getattr(self._target, method)(*arguments), None))
                except ConformanceError as error:
                    connection.send((None, str(error)))


class LinkClient:
    """Stands in for the server's target: any method, called with positional arguments."""

    def __init__(self, ticket: tuple[Any, bytes]) -> None:
        self._connection = Client(ticket[0], authkey=ticket[1])

    def close(self) -> None:
        self._connection.close()

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> object:
        try:
            self._connection.send((method, arguments))
            result, error = self._connection.recv()
        except (OSError, EOFError):
            raise ClusterError("The process that owns the cluster has gone.") from None
        if error is not None:
            raise ClusterError(error)
        return result
