"""Independent tasks on several cores or a cluster, with results that do not depend on how many."""

from collections.abc import Callable, Sequence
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
    if jobs == 1 or len(tasks) <= 1:
        return [work(task) for task in tracked(tasks, label, len(tasks))]
    import joblib

    pool = joblib.Parallel(n_jobs=jobs, prefer=prefer, return_as="generator")
    return list(tracked(pool(joblib.delayed(work)(task) for task in tasks), label, len(tasks)))
