"""The studies that are running or have finished, and the workers that run them."""

import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fairweigh.errors import InputError
from fairweigh.web.orders import Order
from fairweigh.web.uploads import lay_out
from fairweigh.web.worker import Failed, Finished, Task, Worker

MAX_RUNNING = 4
MAX_KEPT = 24
MAX_IDLE_WORKERS = 2

State = Literal["running", "done", "failed", "canceled"]


@dataclass
class Run:
    id: str
    order: Order
    worker: Worker
    started: float = field(default_factory=time.monotonic)
    progress: tuple[str, int, int] = ("Starting", 0, 0)
    canceled: bool = False
    outcome: Finished | Failed | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def state(self) -> State:
        if self.outcome is None:
            return "running"
        return "canceled" if self.canceled else "done" if isinstance(self.outcome, Finished) else "failed"

    def advance(self, label: str, done: int, total: int) -> None:
        # What follows a finished stage has no name of its own, and a full bar would look like a hang.
        self.progress = ("Analyzing", 0, 0) if 0 < total == done else (label, done, total)


class Runs:
    """Each run has a worker to itself, so that canceling in one tab never touches another."""

    def __init__(self, private: Path) -> None:
        self._private = private
        self._lock = threading.Lock()
        self._runs: dict[str, Run] = {}
        self._idle = [Worker(private)]
        self._closed = False

    def get(self, id: str) -> Run | None:
        return self._runs.get(id)

    def start(self, order: Order) -> Run:
        with self._lock:
            if self._closed or len(self._running()) >= MAX_RUNNING:
                raise InputError(f"At most {MAX_RUNNING} studies can run at once. Wait for one, or cancel it.")
            self._idle = [worker for worker in self._idle if worker.alive]
            run = Run(secrets.token_hex(8), order, self._idle.pop() if self._idle else Worker(self._private))
            for old in [one for one in self._runs.values() if one.outcome is not None][: 1 - MAX_KEPT]:
                del self._runs[old.id]
            self._runs[run.id] = run
        threading.Thread(target=self._attend, args=(run,), daemon=True).start()
        return run

    def cancel(self, run: Run) -> None:
        """Return once the work has stopped. A run that has already ended is left as it is."""
        with self._lock:
            if run.outcome is None:
                run.canceled = True
                run.worker.kill()
        run.ended.wait()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = self._running()
            for worker in self._idle:
                worker.kill()
        for run in running:
            self.cancel(run)

    def _running(self) -> list[Run]:
        return [run for run in self._runs.values() if run.outcome is None]

    def _attend(self, run: Run) -> None:
        order, folder = run.order, self._private / f"run-{run.id}"
        try:
            lay_out(order.files, folder)
            outcome = run.worker.run(Task(order.study, order.data, order.values, folder), run.advance)
        except OSError as error:
            outcome = Failed(f"The files cannot be made ready: {error.strerror}. Add them again.", option="data")
        shutil.rmtree(folder, ignore_errors=True)
        with self._lock:
            run.outcome = outcome
            self._release(run.worker)
        run.ended.set()

    def _release(self, worker: Worker) -> None:
        if self._closed or len(self._idle) >= MAX_IDLE_WORKERS:
            worker.kill()
        elif worker.alive:
            self._idle.append(worker)
        elif not self._idle:
            self._idle.append(Worker(self._private))
