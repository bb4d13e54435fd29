"""The server's socket, its connections, and the origins that may call it from a browser."""

import asyncio
import errno
import os
import re
import socket
import threading

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 10.0  # seconds for a whole request to arrive, or for the client to read more of an answer
GRACE = 3.0  # and for the answers in hand when the server stops


class TimedConnection(H11Protocol):
    """Adds the time limits that uvicorn lacks. Its own covers only the pause after an answer."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._wait()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(GRACE, self.transport.abort)

    def _wait(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(PATIENCE, self._check, self.transport.get_write_buffer_size())

    def _check(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        thinking = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        if unsent < unsent_before or (thinking and not unsent):
            self._wait()
        else:
            self.transport.abort()  # `close` would wait for the client to read


AIRPLAY_PORTS = (5000, 7000)


def origin_of(text: str) -> str:
    """An origin as browsers send it."""
    origin = text.strip().lower().rstrip("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+", origin):
        raise ValueError(f"{text!r:.100} is not an origin: give one like https://example.org, or * for all")
    return origin


def bind(host: str, port: int) -> socket.socket:
    """Take the address without listening yet, so that a clash shows before the bots load."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)  # asyncio turns Nagle off only if TCP is named
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from None
    return listener


def _cannot_listen(host: str, port: int, error: Exception) -> ValueError:
    message = f"cannot listen on {host} port {port} ({error}): choose another --port or --host"
    if port in AIRPLAY_PORTS and isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        message += ". On macOS, AirPlay Receiver holds this port unless it is turned off in System Settings"
    return ValueError(message)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Python does not exit before its threads end, and a user's bot may never return."""
        last_resort = threading.Timer(2 * GRACE, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        await super().shutdown(sockets)


def run(app: FastAPI, listener: socket.socket, log_requests: bool) -> None:
    """Serve until interrupted."""
    host, port = listener.getsockname()[:2]
    try:
        listener.listen()
    except OSError as error:  # another server began to listen there while the bots loaded
        raise _cannot_listen(host, port, error) from None
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"Serving at {url}\nThe game is at {url}/ and the API at {url}/docs. Ctrl-C stops.", flush=True)
    level = "info" if log_requests else "warning"
    config = uvicorn.Config(app, http=TimedConnection, ws="none", log_level=level, access_log=log_requests)
    with threadpool_limits(1):  # one position is too little work to share out
        _Server(config).run([listener])
