"""What commands print: reports, errors and progress."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from fairweigh.files import FilePath
from fairweigh.progress import listening

if TYPE_CHECKING:
    from fairweigh.report.blocks import Document


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    return console


def say(text: str, *, stderr: bool = False) -> None:
    """Print a line as it is."""
    from fairweigh.report.terminal import inert

    _console(stderr=stderr).print(inert(text), soft_wrap=True)


def complain(text: str) -> None:
    say(text, stderr=True)


def deliver(document: "Document", out: Sequence[Path] = (), inputs: Iterable[FilePath] = ()) -> None:
    """Save the document under each name, or print it if there is none."""
    from fairweigh.report.terminal import show

    inputs = tuple(inputs)
    for path in out:
        say(f"Wrote {document.save(path, inputs)}")
    if not out:
        show(document, _console())


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show long work's progress, on a terminal only."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield
        return
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    bars: dict[str, TaskID] = {}

    def advance(label: str, done: int, total: int) -> None:
        if label not in bars:
            bars[label] = display.add_task(escape(label))
        display.update(bars[label], completed=done, total=total, visible=done < total)

    with Progress(console=console, transient=True) as display, listening(advance):
        yield
