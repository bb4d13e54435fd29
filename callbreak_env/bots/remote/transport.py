"""HTTP exchanges with a hard deadline. HTTP libraries time each read, so a trickle never times out."""

import atexit
import contextlib
import functools
import http.client
import io
import json
import os
import socket
import ssl
import time
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from callbreak_env.bots.remote.protocol import MAX_BODY


class Answer(NamedTuple):
    status: int
    content: bytes
    headers: http.client.HTTPMessage


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return left


class _TimedReader(io.RawIOBase):
    """Stands in for a socket under `HTTPResponse`, and gives each read only the time that is left."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection, self._deadline = connection, deadline

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(_time_left(self._deadline))
        return self._connection.recv_into(buffer)


_tls = functools.cache(ssl.create_default_context)


class _Server:
    """Connecting can cost more than a round's time: Windows takes two seconds to find that `localhost` is
    not served over IPv6. So this keeps its connection open, and remembers the address that answered."""

    def __init__(self, url: SplitResult) -> None:
        self._url = url
        self._address: tuple[str, int] | None = None
        self._idle: list[socket.socket] = []  # more than one only if several threads ask at once
        atexit.register(self._close)

    def _close(self) -> None:
        for connection in self._idle:
            connection.close()

    def ask(self, path: str, body: object, seconds: float) -> Answer:
        deadline = time.monotonic() + seconds
        # There may be no idle connection, or the server may have closed it meanwhile.
        with contextlib.suppress(IndexError, ConnectionError, ssl.SSLEOFError):
            return self._exchange(self._idle.pop(), path, body, deadline)
        return self._exchange(self._connect(deadline), path, body, deadline)

    def _connect(self, deadline: float) -> socket.socket:
        host, secure = self._url.hostname, self._url.scheme == "https"
        address, self._address = self._address or (host, self._url.port or (443 if secure else 80)), None
        connection = socket.create_connection(address, _time_left(deadline))
        self._address = connection.getpeername()[:2]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _tls().wrap_socket(connection, server_hostname=host) if secure else connection

    def _exchange(self, connection: socket.socket, path: str, body: object, deadline: float) -> Answer:
        """The connection is kept only if the answer was read whole, so no later request can get it."""
        with contextlib.ExitStack() as closing:
            client = http.client.HTTPConnection(self._url.netloc)
            client.sock = closing.enter_context(connection)
            connection.settimeout(_time_left(deadline))
            if body is None:
                client.request("GET", path)
            else:
                client.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
            if hasattr(socket, "TCP_QUICKACK"):  # or a server that writes twice waits 40 ms in between
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            with http.client.HTTPResponse(_TimedReader(connection, deadline)) as response:  # type: ignore[arg-type]
                response.begin()
                content = response.read(MAX_BODY)
                if response.isclosed() and not response.will_close:
                    closing.pop_all()
                    self._idle.append(connection)
                return Answer(response.status, content, response.headers)


@functools.cache
def _server(origin: str, _process: int) -> _Server:
    """Shared, so that a server of one thread can play several seats, but not with a fork."""
    return _Server(urlsplit(origin))


def fetch(url: str, body: object, seconds: float) -> Answer:
    """The answer to a POST of `body` as JSON, or a GET if that is None.

    Raises TimeoutError, another OSError, or for a garbled answer HTTPException or ValueError."""
    scheme, host, path, *_ = urlsplit(url)
    return _server(f"{scheme}://{host}", os.getpid()).ask(path, body, seconds)
