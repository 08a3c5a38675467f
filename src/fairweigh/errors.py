"""The one error family that bad input raises, and the phrases that its messages share."""

import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A file, column or option that cannot be used. The message names the cause and the fix.

    `option` or `column` says where the fault lies, so that a form can show the message beside that field.
    """

    def __init__(self, message: str, *, option: str | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.option = option
        self.column = column


def some(values: Iterable[object], *, most: int = 3, quote: bool = False) -> str:
    """The first few values, as `18, 40, 77, ...`."""
    shown: list[str] = []
    for value in values:
        if len(shown) == most:
            shown.append("...")
            break
        shown.append(f'"{str(value)[:60]}"' if quote else str(value))
    return ", ".join(shown)


def nearest(name: str, choices: Sequence[str]) -> str:
    """A sentence that offers the choice closest to a misspelled name, or lists the choices."""
    folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f'Did you mean "{folded[close[0]]}"?' if close else f"Choose from {some(choices, most=12, quote=True)}."


def refused(error: "ValidationError", where: str, known: Sequence[str] = ()) -> InputError:
    """Restate what pydantic refused, each fault with its place. `known` holds the keys to suggest."""
    faults = error.errors(include_url=False)
    # A list whose entries were refused is also called too short, which misleads.
    faults = [fault for fault in faults if fault["type"] != "too_short"] or faults
    lines = []
    for fault in faults[:8]:
        place = ".".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            line = f'"{place}" is not a known key. {nearest(str(fault["loc"][-1]), known) if known else ""}'
        elif fault["type"] == "missing":
            line = f'"{place}" is required.'
        else:
            cause = fault["msg"].removeprefix("Value error, ")
            line = f"{place}: {cause}" if place else cause
        lines.append(line.strip())
    first = faults[0]
    option = getattr(first.get("ctx", {}).get("error"), "option", None) or next(map(str, first["loc"]), None)
    return InputError(f"{where}: " + "\n".join(lines), option=option)
