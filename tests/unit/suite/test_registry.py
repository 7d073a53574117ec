"""The registry, reached as a kind node reaches it: through the tunnel's Perl end."""

import hashlib
import http.client
import json
import socket
from contextlib import ExitStack, closing

import pytest

from conformance.suite.providers.kind.tunnel import Tunnel, node_command
from conformance.suite.registry import Base, Behaviour, Registry, Serving


@pytest.fixture
def registry():
    return Registry(Base("amd64", {"bin/sh": b"shell"}))


@pytest.fixture
def get(registry, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        tunnel = stack.enter_context(closing(Tunnel(node_command(port), registry.answer, tmp_path / "log")))
        assert tunnel.listening.wait(30)

        def get(path):
            connection = stack.enter_context(
                closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30))
            )
            connection.request("GET", f"/v2/{path}")
            return stack.enter_context(connection.getresponse())

        yield get


def last_layer(get, name):
    return json.load(get(f"{name}/manifests/1"))["layers"][-1]


@pytest.mark.parametrize(
    ("behaviour", "status"),
    [("missing", 404), ("unauthorized", 401), ("throttled", 429), ("failing", 503), ("ready", 200)],
)
def test_it_answers_as_told(registry, get, behaviour, status):
    registry.serve("team/app", Serving(Behaviour(behaviour)))
    assert get("team/app/manifests/1").status == status
    assert get("team/other/manifests/1").status == 404


def test_a_foreign_image_is_an_index_of_another_processor(registry, get):
    registry.serve("app", Serving(Behaviour.FOREIGN))
    assert [m["platform"]["architecture"] for m in json.load(get("app/manifests/1"))["manifests"]] == [
        "s390x"
    ]


@pytest.mark.parametrize("behaviour", [Behaviour.HELD, Behaviour.TRICKLED])
def test_a_slow_layer_holds_up_nothing_else_and_arrives_whole_once_released(registry, get, behaviour):
    registry.serve("slow", Serving(behaviour, 5 << 20))
    registry.serve("quick", Serving(size=5 << 20))
    layer, other = last_layer(get, "slow"), last_layer(get, "quick")
    download = get(f"slow/blobs/{layer['digest']}")
    first = download.read(1) if behaviour is Behaviour.TRICKLED else b""
    assert other["digest"] != layer["digest"]
    assert len(get(f"quick/blobs/{other['digest']}").read()) == other["size"]
    assert registry.bytes_sent("slow") < 1 << 20

    registry.release("slow")
    assert f"sha256:{hashlib.sha256(first + download.read()).hexdigest()}" == layer["digest"]


def test_withdrawing_an_image_cuts_its_held_download(registry, get):
    registry.serve("team/app", Serving(Behaviour.HELD))
    download = get(f"team/app/blobs/{last_layer(get, 'team/app')['digest']}")
    registry.withdraw("team/")
    with pytest.raises(http.client.IncompleteRead):
        download.read()
