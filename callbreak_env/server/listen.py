"""The server's socket, and the origins that may call it from a browser."""

import os
import re
import socket

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits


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
        raise ValueError(
            f"cannot listen on {host} port {port} ({error}): choose another --port or --host"
        ) from None
    return listener


def run(app: FastAPI, listener: socket.socket, log_requests: bool) -> None:
    """Serve until interrupted."""
    listener.listen()
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"Serving at {url}\nThe game is at {url}/ and the API at {url}/docs. Ctrl-C stops.", flush=True)
    config = uvicorn.Config(app, log_level="info" if log_requests else "warning", access_log=log_requests)
    with threadpool_limits(1):  # one position is too little work to share out
        uvicorn.Server(config).run([listener])
