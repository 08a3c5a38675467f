"""Start the page's server, and leave nothing behind when it stops."""

import html
import logging
import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import waitress

from fairweigh.errors import InputError
from fairweigh.web.guard import HOST
from fairweigh.web.routes import create_app
from fairweigh.web.runs import Runs
from fairweigh.web.uploads import MAX_UPLOAD_MB, Uploads

THREADS = 12


@dataclass(frozen=True)
class Launch:
    """`opener` is a private file that leads to `address`, whose token other users could read off a command line."""

    address: str
    opener: Path
    serve: Callable[[], None]


@contextmanager
def launched(port: int = 0) -> Iterator[Launch]:
    """Listen on this machine alone, on any free port by default. Call from the main thread."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A moment's queue is nothing to tell the user.
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        _exit_on_signals()
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fairweigh-")))
        # Waitress spools large requests and answers to temporary files, which belong in the private folder too.
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(private)
        runs = stack.enter_context(closing(Runs(private)))
        server = waitress.create_server(
            create_app(token, Uploads(private), runs),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_UPLOAD_MB * 10**6 + 1,
            ident="fairweigh",
        )
        address = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        opener = private / "open.html"
        opener.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
        yield Launch(address, opener, server.run)


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Choose one up to 65535, or leave out --port.", option="port")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Leave out --port.", option="port") from None


def _exit_on_signals() -> None:
    """Ctrl+C, closing the terminal and being told to stop all clean up."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit(0))
