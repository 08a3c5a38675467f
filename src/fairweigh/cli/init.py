"""`fairweigh init`."""

from pathlib import Path

from fairweigh.cli.output import say


def init(file: Path, /, *, out: Path = Path("study.toml"), sheet: str | None = None) -> None:
    """Write a study file to fill in, from a data file's columns.

    Parameters
    ----------
    file
        The data file.
    out
        The study file to write. One that exists is never replaced.
    sheet
        The Excel sheet to read, where several hold data.
    """
    import shlex

    from fairweigh.runner.starter import write_starter

    path = write_starter(file, out, sheet=sheet)
    say(f"Wrote {path}. Check each line marked CONFIRM, and set confirmed = true.")
    say(f"Then run: fairweigh run {shlex.quote(str(path))}")
