"""Cautions that travel with a result into every report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A caution, with a `code` that programs can test for.

    A count of people goes in `n`, with `{n}` marking its place in `text`, so that reports can mask a small one.
    """

    code: str
    text: str
    n: int | None = None

    def worded(self, min_cell: int = 0, *, withheld: bool = False) -> str:
        """The sentence, without its count if that is under `min_cell` or is `withheld`."""
        if self.n is None:
            return self.text
        if 0 < self.n < min_cell:
            opening = "Fewer" if self.text.startswith("{n}") else "fewer"
            return self.text.replace("{n}", f"{opening} than {min_cell}")
        if withheld:
            return self.text.replace("{n}", "Some" if self.text.startswith("{n}") else "some")
        return self.text.replace("{n}", f"{self.n:,}")

    def __str__(self) -> str:
        return self.worded()
