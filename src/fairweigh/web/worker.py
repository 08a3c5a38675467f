"""A process that runs studies. Compiled loops cannot be interrupted, so to cancel is to kill it."""

import contextlib
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from fairweigh.errors import InputError
from fairweigh.progress import Listener, listening
from fairweigh.studies.catalog import QUESTIONS, options_of, study_named

if TYPE_CHECKING:
    from fairweigh.studies.result import Result

SECONDS_BETWEEN_REPORTS = 0.1


@dataclass(frozen=True)
class Task:
    """`data`, and any file among the option `values`, is a name within `folder`."""

    study: str
    data: str
    values: Mapping[str, Any]
    folder: Path


@dataclass(frozen=True)
class Finished:
    """The result stays packed until a download needs it, since unpacking loads the study's libraries."""

    html: bytes
    packed: bytes
    has_cases: bool
    has_model: bool
    has_figures: bool

    @cached_property
    def result(self) -> "Result":
        return pickle.loads(self.packed)  # Our own worker's bytes, which never touch a disk.


@dataclass(frozen=True)
class Failed:
    """`trace` is for a fault of ours, where the input is not to blame."""

    message: str
    option: str | None = None
    column: str | None = None
    trace: str = ""


class Worker:
    """It loads the libraries while the user is still choosing, and is used again until it is killed."""

    def __init__(self, private: Path) -> None:
        context = multiprocessing.get_context("spawn")  # Forking is unsafe once threads run.
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, private), name="fairweigh worker")
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def run(self, task: Task, listener: Listener) -> Finished | Failed:
        """Wait for the task's outcome, passing on its progress."""
        try:
            self._pipe.send(task)
            while isinstance(message := self._pipe.recv(), tuple):
                listener(*message)
        except (EOFError, OSError):
            self.kill()
            return Failed("The work stopped before it was done. The computer may have run out of memory.")
        return message

    def kill(self) -> None:
        """Stop it and every process that it started, and return when it is gone."""
        helpers = _descendants(self._process.pid) if self.alive else []
        self._process.kill()
        _kill(helpers)
        self._process.join()


def _serve(pipe: Any, private: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle.
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # A killed worker tidies nothing, so whatever it spills must land where the server will.
    os.environ["JOBLIB_TEMP_FOLDER"] = tempfile.tempdir = str(private)
    watcher = threading.Thread(target=_end_with_server, args=(private,), daemon=True)
    watcher.start()
    with contextlib.suppress(EOFError, OSError):
        for step in _warming():
            if pipe.poll():
                break
            with contextlib.suppress(Exception):  # The run that needs a broken library reports it.
                step()
        while True:
            pipe.send(_attempt(pipe.recv(), _throttled(pipe.send)))
    watcher.join()


def _warming() -> Iterator[Callable[[], object]]:
    yield lambda: import_module("fairweigh.report.html")
    yield lambda: import_module("fairweigh.report.plots")
    for name in QUESTIONS:
        yield lambda name=name: study_named(name)  # type: ignore[misc]


def _attempt(task: Task, listener: Listener) -> Finished | Failed:
    from fairweigh.report.formats import render

    try:
        with contextlib.chdir(task.folder), listening(listener):
            listener("Reading and analyzing", 0, 0)
            result = study_named(task.study).run(task.data, options_of(task.study).checked(task.values, task.study))
            listener("Writing the report", 0, 0)
            html = render(result.report, ".html")
        return Finished(
            html, pickle.dumps(result), result.cases is not None, result.model is not None, bool(result.figures)
        )
    except InputError as error:
        return Failed(str(error), error.option, error.column)
    except MemoryError:
        return Failed("The computer ran out of memory. Close other programs, or use fewer rows or columns.")
    except BaseException:  # A panic in polars is no Exception.
        return Failed("fairweigh failed, through no fault of your file or your choices.", trace=traceback.format_exc())


def _throttled(send: Callable[[tuple[str, int, int]], None]) -> Listener:
    """A listener that passes on each stage's start and end, and its steps a few times a second."""
    due = 0.0

    def listener(label: str, done: int, total: int) -> None:
        nonlocal due
        if done in (0, total) or time.monotonic() >= due:
            due = time.monotonic() + SECONDS_BETWEEN_REPORTS
            send((label, done, total))

    return listener


def _end_with_server(private: Path) -> None:
    """A server that is killed outright cannot delete the uploads, so the worker that outlives it does."""
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    _kill(_descendants(os.getpid()))
    os.chdir(private.parent)
    shutil.rmtree(private, ignore_errors=True)
    os._exit(0)


def _descendants(pid: int | None) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
