"""`fairweigh instruments`."""

from typing import TYPE_CHECKING

from fairweigh.cli.case import Outputs
from fairweigh.cli.output import deliver, say
from fairweigh.errors import InputError
from fairweigh.files import MAX_TOML_BYTES, read_bytes, write_whole

if TYPE_CHECKING:
    from fairweigh.report.blocks import Document


def instruments(name: str | None = None, /, *, out: Outputs = None) -> None:
    """List the built-in instruments, show one, or export one to edit.

    Parameters
    ----------
    name
        A built-in instrument, or your own .toml file, to check and show as a scoring sheet.
    out
        A .toml file to export it to, for editing; or .html, .pdf or .docx for the sheet. May be repeated.
    """
    from fairweigh.instruments.file import instrument_path
    from fairweigh.studies.score.sheet import scoring_sheet

    exports = [path for path in out or () if path.suffix.lower() == ".toml"]
    sheets = [path for path in out or () if path not in exports]
    if name is None:
        if exports:
            raise InputError("Name the instrument to export, as in: fairweigh instruments psa --out psa.toml")
        deliver(_catalog(), sheets)
        return
    sheet, original = scoring_sheet(name), instrument_path(name)
    for path in exports:
        if path.exists():
            raise InputError(
                f"{path} exists, and may hold your edits. Remove it, or choose another name.", option="out"
            )
        say(f"Wrote {write_whole(path, read_bytes(original, most=MAX_TOML_BYTES))}")
    if sheets or not exports:
        deliver(sheet, sheets, [original])


def _catalog() -> "Document":
    from fairweigh.instruments import builtin_names, load_plan
    from fairweigh.report.blocks import Document, Table
    from fairweigh.studies.score.sheet import range_of

    rows = []
    for name in builtin_names():
        plan = load_plan(name)
        scales = ", ".join(f"{scale.name} ({range_of(*scale.range)})" for scale in plan.scales)
        rows.append((name, plan.instrument.heading, scales))
    caption = "Show one with: fairweigh instruments NAME. Export it to edit by adding: --out NAME.toml"
    table = Table("Built in", ("Name", "Instrument", "Scales"), tuple(rows), (False,) * 3, caption)
    return Document("Instruments", "", (table,))
