"""Long work tells whoever is listening how far it has come."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(label, done, total)` as the work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items, reporting each as done when the next is asked for."""
    tell = _listener.get() or (lambda *_: None)
    tell(label, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        tell(label, done, total)
