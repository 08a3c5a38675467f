"""Independent tasks on several cores or a cluster, with results that do not depend on how many."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, TypeVar

from fairweigh.progress import tracked

Task = TypeVar("Task")
Answer = TypeVar("Answer")


def run_tasks(
    work: Callable[[Task], Answer],
    tasks: Sequence[Task],
    *,
    jobs: int,
    label: str,
    prefer: Literal["threads", "processes"] = "threads",
) -> list[Answer]:
    """`work` applied to each task, in order, through joblib and whatever back end is active.

    A task that draws random numbers carries its own seed, from `SeedSequence.spawn`. Threads suit compiled
    kernels and NumPy, which release the GIL.
    """
    return list(each_answer(work, tasks, jobs=jobs, label=label, prefer=prefer))


def each_answer(
    work: Callable[[Task], Answer],
    tasks: Sequence[Task],
    *,
    jobs: int,
    label: str,
    prefer: Literal["threads", "processes"] = "threads",
) -> Iterator[Answer]:
    """As `run_tasks`, but giving each answer as soon as it and those before it are ready."""
    if jobs == 1 or len(tasks) <= 1:
        return (work(task) for task in tracked(tasks, label, len(tasks)))
    import joblib

    pool = joblib.Parallel(n_jobs=jobs, prefer=prefer, return_as="generator")
    # Dask would place a large argument on one worker, and lose it with that worker. A bound one travels with its task.
    return tracked(pool(joblib.delayed(partial(work, task))() for task in tasks), label, len(tasks))
