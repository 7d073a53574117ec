"""A local server that answers as it is told to, in place of an API server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def page(*items, token=""):
    return 200, json.dumps({"metadata": {"continue": token}, "items": items})


def kubeconfig(server, user=None, current="one"):
    return json.dumps(
        {
            "clusters": [{"name": current, "cluster": {"server": server}}],
            "users": [{"name": current, "user": user or {"token": "t"}}],
            "contexts": [
                {"name": current, "context": {"cluster": current, "user": current, "namespace": "team"}}
            ],
            "current-context": current,
        }
    )


@contextmanager
def fake_server():
    """Answers lists of pods from `replies` in turn, and every other list with nothing."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            server.logins.add(self.headers["Authorization"])
            status, body = server.replies.pop(0) if "/pods?" in self.path else page()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.paths, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.logins = set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
