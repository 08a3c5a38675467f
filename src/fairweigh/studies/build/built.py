"""The scale as an instrument file, and what the user takes away."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fairweigh.files import FilePath
from fairweigh.instruments import FORMAT, Instrument, parse_instrument, save_instrument
from fairweigh.models.points.problem import Scale
from fairweigh.report.blocks import Document, Table
from fairweigh.studies.build.cases import Cases
from fairweigh.studies.build.old import OldItem, about
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.result import Result
from fairweigh.studies.score.sheet import scoring_sheet


@dataclass(frozen=True)
class BuiltScale:
    """What `build` made.

    Attributes
    ----------
    instrument
        What `fairweigh.score` takes.
    validation
        The result of `fairweigh.validate` on the test sample, or None if that sample was left unused.
    """

    instrument: Instrument
    validation: Result | None

    @property
    def sheet(self) -> Document:
        """A blank scoring sheet to print: `sheet.save("sheet.pdf")`."""
        return scoring_sheet(self.instrument)

    def save(self, path: FilePath) -> Path:
        """Write the instrument file."""
        return save_instrument(self.instrument, path)


def instrument_of(scale: Scale, starts: np.ndarray, cases: Cases, options: BuildOptions, checked: str) -> Instrument:
    """The instrument that gives every case the scale's points. `checked` says how it fared."""
    chosen = [(cases.candidates[item], scale.points[item]) for item in scale.items]
    asked = {question for one, _ in chosen if isinstance(one, OldItem) for question in one.asks}
    kept = about(cases.old.plan.instrument, asked) if cases.old else {"questions": []}
    kept["questions"] += [question for one, _ in chosen for question in one.questions]
    limits = zip([None, *starts.tolist()], [*(starts - 1).tolist(), None], strict=True)
    categories = [{"from": low, "to": high, "name": str(number)} for number, (low, high) in enumerate(limits, 1)]
    revised = f", as a revision of {cases.old.plan.instrument.heading}" if cases.old else ""
    unknown = [f"In the data it was built from, these meant unknown: {', '.join(options.missing)}."]
    content = {
        "format": FORMAT,
        "name": options.name,
        "title": options.title or f"Point scale for {options.outcome_name}",
        "source": f"Built with fairweigh from {len(cases.train.rows):,} training cases{revised}.",
        "checked": checked,
        "notes": unknown if options.missing else [],
        **kept,
        "scales": [
            {
                "name": options.name,
                "outcome": options.outcome or "",
                "categories": categories if len(starts) else [],
                "items": [one.item(points) for one, points in chosen],
            }
        ],
    }
    return parse_instrument(content, "The new instrument")


def items_table(instrument: Instrument) -> pl.DataFrame:
    """A row for each band of each item, as the scoring sheet words it."""
    sheet = next(block for block in scoring_sheet(instrument).blocks if isinstance(block, Table))
    lines = pl.DataFrame(sheet.rows, ["label", "answer", "points"], orient="row")
    keys = pl.Series([item.key for item in instrument.scales[0].items])
    return lines.select(
        keys.gather((lines["label"] != "").cum_sum() - 1).alias("item"),
        pl.col("label").replace("", None).forward_fill(),
        "answer",
        pl.col("points").cast(pl.Int64),
    )
