"""Bytes to and from an autopilot, over serial, UDP or TCP.

pymavlink's own connections print to standard output, block while they retry, and hide a dead link.
Here every fault is an exception, and the caller opens the link again.
"""

import re
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from shorelinenet.core.errors import ShorelineError

_DEFAULT_BAUD = 57600  # ArduPilot's default, and the least that carries the scans
_READ_TIMEOUT_S = 0.01
_WRITE_TIMEOUT_S = 0.2
_CONNECT_TIMEOUT_S = 1.0
_PEER_TIMEOUT_S = 10.0
_CHUNK_BYTES = 65536


class Link(Protocol):
    def receive(self) -> bytes:
        """Whatever arrives within a few milliseconds."""

    def send(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def link_opener(url: str) -> Callable[[], Link]:
    """Takes addresses as pymavlink and MAVProxy do, where plain `udp:` listens."""
    if serial := re.fullmatch(r"(?:serial:(?://)?)?(/.+?|COM\d+)(?:[,:](\d{3,7}))?", url):
        baud = int(serial[2] or _DEFAULT_BAUD)
        if baud < _DEFAULT_BAUD:
            raise ShorelineError(f"{baud} baud is too slow for the scans: set both ends to {_DEFAULT_BAUD} or more")
        return partial(_Serial, serial[1], baud)
    network = re.fullmatch(r"(?:(udp|udpin|udpout|tcp|tcpin):(?://)?)?(?!udp\w*:|tcp\w*:)([\w.-]+):(\d+)", url, re.I)
    if not network or not 0 < int(network[3]) < 65536:
        raise ShorelineError(
            f"{url!r} is not a MAVLink address: give /dev/ttyTHS1,921600, udpin:HOST:PORT, udpout:HOST:PORT, "
            "tcp:HOST:PORT or tcpin:HOST:PORT"
        )
    scheme = (network[1] or "udp").lower()
    return partial(_Tcp if "tcp" in scheme else _Udp, (network[2], int(network[3])), scheme not in ("udpout", "tcp"))


def _readable(channel: socket.socket) -> bool:
    return bool(select.select([channel], [], [], _READ_TIMEOUT_S)[0])


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        import serial

        self._port = serial.Serial(device, baud, timeout=_READ_TIMEOUT_S, write_timeout=_WRITE_TIMEOUT_S)

    def receive(self) -> bytes:
        return self._port.read(self._port.in_waiting or 1)

    def send(self, data: bytes) -> None:
        if self._port.out_waiting > 2 * len(data) + 400:  # a scan that waits in a queue arrives stale
            self._port.reset_output_buffer()
        self._port.write(data)

    def close(self) -> None:
        self._port.close()


class _Udp:
    def __init__(self, address: tuple[str, int], listen: bool) -> None:
        self._target = None if listen else (socket.gethostbyname(address[0]), address[1])
        self._heard_s: dict[tuple[str, int], float] = {}
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.settimeout(_WRITE_TIMEOUT_S)
        if listen:
            try:
                self._socket.bind(address)
            except OSError:
                self.close()
                raise

    def receive(self) -> bytes:
        if not _readable(self._socket):
            return b""
        data, peer = self._socket.recvfrom(_CHUNK_BYTES)
        now_s = time.monotonic()
        self._heard_s = {other: s for other, s in self._heard_s.items() if now_s - s < _PEER_TIMEOUT_S} | {peer: now_s}
        return data

    def send(self, data: bytes) -> None:
        for peer in [self._target] if self._target else self._heard_s:
            self._socket.sendto(data, peer)

    def close(self) -> None:
        self._socket.close()


class _Tcp:
    def __init__(self, address: tuple[str, int], listen: bool) -> None:
        self._server = socket.create_server(address) if listen else None
        self._socket: socket.socket | None = None
        if not listen:
            self._adopt(socket.create_connection(address, _CONNECT_TIMEOUT_S))

    def _adopt(self, connection: socket.socket) -> None:
        connection.settimeout(_WRITE_TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(AttributeError, OSError):  # Linux: give up, rather than deliver old scans after an outage
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000)
        self._socket = connection

    def receive(self) -> bytes:
        if self._socket is None and self._server and _readable(self._server):
            self._adopt(self._server.accept()[0])
        if self._socket is None or not _readable(self._socket):
            return b""
        if not (data := self._socket.recv(_CHUNK_BYTES)):
            raise ConnectionError("the other end closed the connection")
        return data

    def send(self, data: bytes) -> None:
        if self._socket:
            self._socket.sendall(data)

    def close(self) -> None:
        for channel in (self._socket, self._server):
            if channel:
                channel.close()
