"""One HTTP exchange with a hard deadline. HTTP libraries time each read, so a trickle never times out."""

import contextlib
import functools
import http.client
import io
import json
import socket
import ssl
import time
from typing import Any
from urllib.parse import urlsplit

from callbreak_env.bots.protocol import MAX_BODY


class _TimedReader(io.RawIOBase):
    """Stands in for a socket under `HTTPResponse`, and gives each read only the time that is left."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection, self._deadline = connection, deadline

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        self._connection.settimeout(left)
        return self._connection.recv_into(buffer)


_tls = functools.cache(ssl.create_default_context)


def fetch(url: str, body: object, seconds: float) -> tuple[int, bytes]:
    """The status and content that answer a POST of `body` as JSON, or a GET if that is None.

    Raises TimeoutError, another OSError, or for a garbled answer HTTPException or ValueError. Each exchange
    has its own connection, so that a late answer is never taken for the next one, and a server of one
    thread can play several seats."""
    deadline, address = time.monotonic() + seconds, urlsplit(url)
    connection = (
        http.client.HTTPSConnection(address.netloc, timeout=seconds, context=_tls())
        if address.scheme == "https"
        else http.client.HTTPConnection(address.netloc, timeout=seconds)
    )
    with contextlib.closing(connection):
        if body is None:
            connection.request("GET", address.path, headers={"Connection": "close"})
        else:
            headers = {"Connection": "close", "Content-Type": "application/json"}
            connection.request("POST", address.path, json.dumps(body).encode(), headers)
        with http.client.HTTPResponse(_TimedReader(connection.sock, deadline)) as response:  # type: ignore[arg-type]
            response.begin()
            return response.status, response.read(MAX_BODY)
