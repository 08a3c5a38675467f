"""Where tasks run: on this computer's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from fairweigh.errors import InputError

CONNECT_SECONDS = 10


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[int]:
    """Send the block's tasks to the scheduler, if there is one, and give the number of jobs to ask for."""
    if scheduler is None:
        yield jobs
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "fairweigh[cluster]".', option="scheduler") from None
    import joblib

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler answered at {scheduler} ({error}). Check the address, as in tcp://127.0.0.1:8786."
        raise InputError(message, option="scheduler") from None
    with client, joblib.parallel_config(backend="dask", client=client):
        yield max(2, sum(client.nthreads().values()))  # With one job, tasks would stay in this process.
