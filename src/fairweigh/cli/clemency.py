"""`fairweigh clemency`."""

from pathlib import Path

from fairweigh.cli.output import say


def clemency(cases: Path, /, *, out: Path) -> None:
    """Rank especially lengthy sentences by excess months, for review.

    Parameters
    ----------
    cases
        The file that `fairweigh sentences --cases` wrote.
    out
        Write the list, which is not masked: .csv, .parquet or .xlsx.
    """
    from fairweigh.data.writing import write_cases
    from fairweigh.studies.sentences.clemency import clemency as ranked

    say(f"Wrote {write_cases(ranked(cases), out, [cases])} (a row per case: not for publication)")
