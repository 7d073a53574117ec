"""Whatever a server sends or withholds, a command ends in time, with one line that says why."""

import signal
import subprocess
import sys
import threading

import pytest

from conformance.kube import client, listing, replies
from conformance.library import waiting
from tests.objects import thing
from tests.unit import server_faults
from tests.unit.fake_cluster import FakeCluster
from tests.unit.fake_server import page

REFUSED = server_faults.GARBAGE | server_faults.ENDLESS | server_faults.BROKEN


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(client, "_ATTEMPTS", 2)
    monkeypatch.setattr(replies, "_REPLY_BYTES", 8 << 20)
    monkeypatch.setattr(listing, "_KEPT_BYTES", 6 << 20)
    monkeypatch.setattr(listing, "_MOST_OBJECTS", 12_000)
    monkeypatch.setattr(listing, "_MOST_EMPTY_PAGES", 5)


def complaint(ran):
    (line,) = ran.err.splitlines()
    assert ran.code == 3
    return line


@pytest.mark.parametrize("name", REFUSED)
def test_a_reply_that_cannot_be_used(cli, server, name):
    server.answer, cause = REFUSED[name]
    assert cause in complaint(cli("doctor"))


@pytest.mark.parametrize("name", server_faults.SLOW)
def test_a_reply_that_does_not_end(cli, server, monkeypatch, name):
    monkeypatch.setattr(client, "_REPLY_SECONDS", 0.1)
    server.answer = server_faults.SLOW[name]
    assert "had not ended" in complaint(cli("doctor"))


@pytest.mark.parametrize("name", server_faults.SLOW)
def test_the_timeout_of_wait_bounds_its_first_reading(cli, server, monkeypatch, name):
    monkeypatch.setattr(waiting, "_LEAST_READING_SECONDS", 0)
    server.answer = server_faults.SLOW[name]
    assert "allow more with --timeout" in complaint(cli("wait", "job/work", "--timeout=200ms"))


@pytest.mark.parametrize("reply", ["{}", "[]"])
@pytest.mark.parametrize(
    ("part", "command"),
    [("/", "run --cluster existing --dry-run --tag core"), ("/apis", "watch --surface notebooks")],
)
def test_discovery_that_is_json_of_another_shape(cli, server, part, command, reply):
    FakeCluster(server, thing("Job", "work"))
    usual, answer = server.answer, server_faults.always(200, reply)
    server.answer = lambda request: (answer if part in ("/", request.path) else usual)(request)
    previous = signal.getsignal(signal.SIGTERM)
    try:
        assert "did not answer as" in complaint(cli(*command.split()))
    finally:
        signal.signal(signal.SIGTERM, previous)


@pytest.mark.parametrize(
    ("command", "number", "code"),
    [("doctor", signal.SIGINT, 130), ("watch", signal.SIGTERM, 130)],
)
def test_a_signal_does_not_wait_for_a_stalled_list(server, command, number, code):
    stalled = threading.Event()

    def stall(request):
        stalled.set()
        server_faults.silent(request)

    server.answer = server_faults.only("/events", stall, lambda _request: page())
    with subprocess.Popen(
        [sys.executable, "-m", "conformance", command],
        stderr=subprocess.PIPE,
        # A shell hands SIGINT down to a background job as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert stalled.wait(60)
        process.send_signal(number)
        # The list would be given up only after 30 s of silence.
        assert (process.communicate(timeout=20)[1].strip(), process.returncode) == (b"", code)
