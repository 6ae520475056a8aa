"""The HTTP server of `serve`: waitress, with three changes that keep it answering under abuse.

Waitress takes in whole requests on one thread, so a slow client holds no worker. Here it also
asks the app before it takes in a large body, closes the quietest connection when it has no room
for a new one, and gives requests that write their own workers, as they may wait for a lock.
"""

import socket
from contextlib import suppress
from typing import Any, cast

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher, WSGITask

from spamfilter.web import security

READ_THREADS = WRITE_THREADS = 8
MAX_CONNECTIONS = 2000
FILES_PER_CONNECTION = 2  # its socket, and a temporary file for a large body
SPARE_FILES = 200  # for the store, the mailboxes and the workers
ACCEPTED_AT_ONCE = 64
IDLE_SECONDS = 60
MAX_HEADER_BYTES = 64 << 10
# Many clients read no answer until they have sent everything, so this much is read and dropped.
MAX_DISCARDED_BYTES = 128 << 20


class _Request(HTTPRequestParser):
    """A request that ends early if the app would refuse its body."""

    headers: dict[str, str]

    def __init__(self, channel: "_Connection") -> None:
        super().__init__(channel.adj)
        self._channel = channel
        self._limit: int | None = None

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self.completed or not self.headers_finished:
            return consumed
        size = max(self.content_length, self.body_bytes_received)
        if size <= security.MAX_PUBLIC_BYTES and not self.chunked:
            return consumed
        if self._limit is None:
            environ = WSGITask(self._channel, cast(Any, self)).get_environment()
            self._limit = security.body_limit(self._channel.app, dict(environ))
        # A chunked body's size includes its framing. The app holds it to the exact limit.
        if self._limit and size <= self._limit + (self._limit // 8 if self.chunked else 0):
            return consumed
        # The app gets the request as it stands, and words the refusal itself.
        self.headers.update(CONNECTION="close", CONTENT_LENGTH=str(size))
        self.completed, self.expect_continue = True, False
        if self.content_length <= MAX_DISCARDED_BYTES:
            self._channel.to_discard = self.content_length
        return len(data)


class _Connection(HTTPChannel):
    """A connection that can throw away the rest of a refused body after it has answered."""

    server: Any
    to_discard = 0
    _is_discarding = False

    @property
    def app(self) -> Flask:
        app: Flask = self.server.application
        return app

    def parser_class(self, _: object) -> _Request:  # type: ignore[override]
        return _Request(self)

    def received(self, data: bytes) -> bool:
        if not self._is_discarding:
            return super().received(data)
        self.to_discard -= len(data)
        self.will_close = self.to_discard <= 0
        return True

    def handle_close(self) -> None:
        if self.will_close and self.to_discard and not self._is_discarding and self.socket:
            self._is_discarding, self.will_close = True, False
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                return
        super().handle_close()


class WebServer(TcpWSGIServer):
    """Serves the app on a listening socket, from `run` until Ctrl-C."""

    channel_class = _Connection
    active_channels: Any  # each _Connection, by its file number

    def __init__(self, app: Flask, listener: socket.socket) -> None:
        self._room = _room_for_connections()
        self._read_only_paths = security.read_only_paths(app)
        self._writers = ThreadedTaskDispatcher()
        self._writers.set_thread_count(WRITE_THREADS)
        options: dict[str, Any] = {
            "_sock": listener,
            "bind_socket": False,
            "sockinfo": (listener.family, listener.type, listener.proto, listener.getsockname()),
            "threads": READ_THREADS,
            "ident": "spamfilter",
            "asyncore_use_poll": True,  # select() knows only 1,024 files
            "backlog": MAX_CONNECTIONS,
            "connection_limit": 2 * MAX_CONNECTIONS,  # `handle_accept` stays below this.
            "channel_timeout": IDLE_SECONDS,
            "max_request_header_size": MAX_HEADER_BYTES,
            "max_request_body_size": 1 << 62,  # _Request applies each route's own limit
            "clear_untrusted_proxy_headers": False,  # web.proxy decides whom to believe
        }
        super().__init__(app, **options)

    def handle_accept(self) -> None:
        """Accept the waiting connections, and close the quietest ones if they are too many."""
        for _ in range(ACCEPTED_AT_ONCE):
            before = len(self.active_channels)
            super().handle_accept()
            if len(self.active_channels) == before:
                break
        if (excess := len(self.active_channels) - self._room) > 0:
            idle = [channel for channel in self.active_channels.values() if not channel.requests]
            for channel in sorted(idle, key=lambda channel: channel.last_activity)[:excess]:
                channel.to_discard = 0
                channel.handle_close()

    def add_task(self, task: Any) -> None:
        """Hand a connection's next request to the workers that read, or to those that write."""
        request = task.requests[0]
        only_reads = (
            request.error
            or request.command in ("GET", "HEAD")
            or request.path.endswith(self._read_only_paths)  # A proxy may add a prefix.
        )
        (self.task_dispatcher if only_reads else self._writers).add_task(task)

    def close(self) -> None:
        """Let the writes that are under way end, and stop listening."""
        self._writers.shutdown()
        super().close()


def _room_for_connections() -> int:
    """Raise the limit on open files, which is often 1,024. Return how many connections fit."""
    try:
        import resource
    except ImportError:  # Windows, where select() knows 512 sockets
        return 400
    wanted = MAX_CONNECTIONS * FILES_PER_CONNECTION + SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max(allowed - SPARE_FILES, SPARE_FILES) // FILES_PER_CONNECTION
