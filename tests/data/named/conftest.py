"""An empty cache, a mirror on the loopback address, and a guard against any other connection."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class MirrorHandler(BaseHTTPRequestHandler):
    """Serves `server.files` by path, and counts requests. `server.bytes_sent` truncates a reply."""

    def do_GET(self):
        self.server.requests += 1
        if self.path not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.bytes_sent])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    """The folder of an empty dataset cache."""
    monkeypatch.setenv("GRAPHCLUST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "v1"


@pytest.fixture
def mirror(monkeypatch):
    """A running server that the downloads go to."""
    with HTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.files = {}
        server.requests = 0
        server.bytes_sent = None
        monkeypatch.setenv("GRAPHCLUST_MIRROR", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(
            target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True
        ).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Block other hosts, and fail the test even if a library swallows the error."""
    blocked = []
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def check(host):
        if host != "127.0.0.1":
            blocked.append(host)
            raise OSError(f"A test tried to reach {host}.")

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            check(address[0])
        return connect(self, address)

    def guarded_look_up(host, *arguments, **keywords):
        check(host)
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    yield
    assert not blocked


@pytest.fixture(scope="session")
def files_in():
    """A function that lists the files anywhere below a folder."""
    return lambda folder: sorted(path for path in folder.rglob("*") if path.is_file())
