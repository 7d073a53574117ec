"""The plugin in one of xdist's workers, which reaches the cluster through the controller."""

from contextlib import ExitStack
from functools import cache, cached_property
from typing import Any

import msgspec
import pytest

from conformance.suite import rpc
from conformance.suite.plugin.base import Plugin, Source
from conformance.suite.plugin.request import ClusterRequest
from conformance.suite.providers.processes import stops_as_interrupts
from pytest_conformance.config import CHANNEL


class Worker(Plugin):
    def __init__(self, config: pytest.Config, source: Source) -> None:
        super().__init__(config, source)
        given = vars(config)["workerinput"]
        self.worker_id, self._channel = given["workerid"], given[CHANNEL]
        self._proxy = cache(rpc.proxy)
        # A signal to the whole process group would otherwise end a worker with no clean-up.
        handlers = ExitStack()
        handlers.enter_context(stops_as_interrupts())
        config.add_cleanup(handlers.close)

    def submit(self, request: ClusterRequest) -> None:
        self._channel.send(msgspec.to_builtins(request))

    def shared(self, name: str) -> Any:
        return self._proxy(self._endpoint, name)

    @cached_property
    def _endpoint(self) -> rpc.Endpoint:
        endpoint: rpc.Endpoint = self._channel.receive()
        return endpoint
