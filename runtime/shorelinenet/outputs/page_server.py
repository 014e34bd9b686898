"""A small web server whose viewers, however many, cannot use up the run's threads or open files."""

import ipaddress
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# Takes a request's query, and gives the answer's body and headers.
Route = Callable[[dict[str, str]], tuple[bytes, dict[str, str]]]

MAX_CONNECTIONS = 48  # a page uses two, and a process may open 1024 files by default
_IDLE_TIMEOUT_S = 10
_EVICTION_TIMEOUT_S = 1


class PageServer(socketserver.ThreadingTCPServer):
    """Serves `routes`, by path, from a thread of its own until it is closed."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024  # these wait in the kernel, and cost the process nothing

    def __init__(self, host: str, port: int, routes: Mapping[str, Route]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.routes, self.is_private = routes, _is_loopback(host)
        self._last_asked_s: dict[socket.socket, float] = {}  # 0 for a connection that has never asked
        self._changed = threading.Condition()
        super().__init__((host, port), _Handler)
        threading.Thread(target=self.serve_forever, args=(0.1,), name="preview", daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """When all places are taken, the idlest connection gives way, so that a real viewer always gets in."""
        with self._changed:
            if len(self._last_asked_s) >= MAX_CONNECTIONS:
                _hang_up(min(self._last_asked_s, key=self._last_asked_s.__getitem__))
            if not self._changed.wait_for(lambda: len(self._last_asked_s) < MAX_CONNECTIONS, _EVICTION_TIMEOUT_S):
                return False
            self._last_asked_s[request] = 0.0
        return True

    def note_question(self, connection: socket.socket) -> None:
        with self._changed:
            self._last_asked_s[connection] = time.monotonic()

    def close_request(self, request: Any) -> None:
        with self._changed:
            request.close()
            self._last_asked_s.pop(request, None)
            self._changed.notify_all()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        with self._changed:
            for connection in self._last_asked_s:
                _hang_up(connection)


def _hang_up(connection: socket.socket) -> None:
    """Wakes the connection's thread, which then closes it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_TIMEOUT_S
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # a viewer who left, or a malformed request
            super().handle()

    def do_GET(self) -> None:
        self.server.note_question(self.connection)
        url = urlsplit(self.path)
        # Another site's page can point its own name at 127.0.0.1, but cannot hide that name.
        if self.server.is_private and not _is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            self.send_error(HTTPStatus.FORBIDDEN, "Use localhost, or give --preview a host")
        elif route := self.server.routes.get(url.path):
            self._answer(*route(dict(parse_qsl(url.query))))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _answer(self, body: bytes, headers: dict[str, str]) -> None:
        self.send_response_only(HTTPStatus.OK)
        for name, value in (headers | {"Content-Length": str(len(body)), "Cache-Control": "no-store"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
