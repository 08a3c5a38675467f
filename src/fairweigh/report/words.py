"""Numbers and lists as a sentence or a table cell states them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

UNDEFINED = "—"
MASKED = "masked"

Row = Mapping[str, Any]
Style = Callable[[Any], str]


def count(value: float) -> str:
    return f"{value:,.0f}"


def number(value: float, digits: int = 2) -> str:
    """Fixed decimals, with a true minus sign and no negative zero."""
    return f"{value:z,.{digits}f}".replace("-", "−")


def plain(value: float) -> str:
    """A value as it would be typed: 5, not 5.00."""
    return f"{value:z.10g}"


def percent(share: float, digits: int = 0) -> str:
    """A share as a percent that never rounds to none or all unless it is."""
    text = number(100 * share, digits)
    if 0 < share < 1 and float(text) in (0, 100):
        return f"<{10**-digits:g}%" if share < 0.5 else f">{100 - 10**-digits:g}%"
    return f"{text}%"


def points(gap: float, digits: int = 0) -> str:
    """A difference between two shares, in signed percentage points."""
    return f"{100 * gap:+z.{digits}f}".replace("-", "−")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def span(row: Row, style: Style = number, low: str = "low", high: str = "high") -> str:
    """A row's interval, as `0.70 to 0.72`."""
    return "no interval" if row[low] is None or row[high] is None else f"{style(row[low])} to {style(row[high])}"


def level_name(level: float) -> str:
    """As `95%`."""
    return f"{100 * level:g}%"


def listed(items: Iterable[str], joiner: str = "and") -> str:
    """As `a, b and c`."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {joiner} {last}" if first else last


def counted(n: int, one: str, many: str | None = None) -> str:
    """As `1 case` or `1,200 cases`."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"
