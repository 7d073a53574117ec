"""`doctor` against a local server that misbehaves as API servers and proxies do."""

import pytest

from tests.objects import service, wedged
from tests.unit.fake_server import page


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        ([(429, "Too many requests, please try again later."), (503, ""), page(wedged())], 2),
        ([page(service(), token="a"), page(token="b"), page(wedged())], 2),
        ([page(wedged("gone"), token="a"), (410, '{"message": "too old"}'), page(service())], 0),
        ([(403, '{"message": "forbidden"}')], 4),
    ],
    ids=["throttled", "an empty page that is not the last", "expired in mid-list", "pods forbidden"],
)
def test_it_ends_in_the_right_answer(cli, server, replies, code):
    server.replies += replies
    assert cli("doctor").code == code
    assert server.replies == []


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(401, '{"message": "Unauthorized"}')], "log in again"),
        ([(429, "come back tomorrow", {"Retry-After": "86400"})], "come back tomorrow"),
        ([(500, "etcd is down")] * 6, "etcd is down"),
        ([(200, "<html>Please sign in</html>")], "did not answer as a Kubernetes API server"),
        ([(200, "{}")], "did not answer as a Kubernetes API server"),
    ],
)
def test_or_else_in_exit_3_with_the_cause(cli, server, replies, cause):
    server.replies += replies
    code, _, err = cli("doctor")
    assert code == 3
    assert cause in err


def test_it_asks_for_no_secret_and_stays_in_the_namespace(cli, server):
    server.replies.append(page(service()))
    assert cli("doctor").code == 0
    assert not [path for path in server.paths if "secret" in path or "configmap" in path]
    assert [path.partition("?")[0] for path in server.paths if "/namespaces/team/" not in path] == [
        "/apis",
        "/api/v1/nodes",
    ]
