"""uvicorn's connection, with the time limits that it lacks. Its own covers only the pause after an answer."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 10.0  # seconds for a whole request to arrive, or for the client to read more of an answer
GRACE = 3.0  # and for the answers in hand when the server stops


class TimedConnection(H11Protocol):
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
