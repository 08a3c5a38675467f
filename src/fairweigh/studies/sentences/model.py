"""What a sentences study saves: enough to assess one new case, and no row of the data."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from fairweigh.data.design import columns_in
from fairweigh.files import FilePath
from fairweigh.models.archive import Arrays, load_archive, save_archive
from fairweigh.models.hbart.posterior import Posterior
from fairweigh.studies.grouping import where
from fairweigh.studies.sentences.like_cases import LikeCases
from fairweigh.studies.sentences.records import SENTENCE, Records
from fairweigh.studies.sentences.stage_one import TEST, StageOne, UsualSentences, Yardstick
from fairweigh.studies.sentences.stage_two import Instrument, StageTwo
from fairweigh.studies.sentences.strata import Strata

KIND, FORMAT = "sentences", 1


class Comparable(BaseModel, frozen=True, allow_inf_nan=False):
    """The cases that share some `values`, summarized."""

    values: tuple[str | float | None, ...]
    n: int
    mean: float
    median: float
    imprisoned: float


class Observed(BaseModel, frozen=True, allow_inf_nan=False):
    """An estimate from the test rows."""

    estimate: float | None
    low: float | None
    high: float | None


class About(BaseModel, frozen=True, allow_inf_nan=False):
    """The study behind a saved model. `ranges` holds the least and greatest value of each numeric factor."""

    source: str
    cases: int
    sentence: str
    federal: bool
    alpha: float = Field(gt=0, lt=1)
    level: float
    min_cell: int
    rule: Literal["calibrated", "normal"]
    cap: float | None = Field(gt=0)
    guideline: tuple[str, ...]
    statutory_minimum: str | None
    labels: dict[str, str]
    value_labels: dict[str, dict[str, str]]
    ranges: dict[str, tuple[float, float]]
    yes_no: tuple[str, ...]
    comparable: tuple[str, ...]
    comparables: tuple[Comparable, ...]
    flagged: float = Field(ge=0, le=1)
    auc: Observed
    baseline: float | None
    beats_baseline: bool
    groups: tuple[Observed, ...]


@dataclass(frozen=True)
class SentenceModel:
    """Both stages, as fitted to the training rows."""

    about: About
    posterior: Posterior
    strata: Strata
    yardstick: Yardstick
    instrument: Instrument

    @classmethod
    def of(cls, records: Records, one: StageOne, two: StageTwo, tables: dict[str, pl.DataFrame]) -> Self:
        options, frame = records.options, records.frame
        area = where(tables["auc"], alpha=options.alpha, sample="test").fill_nan(None).row(0, named=True)
        factors = [*options.relevant, *columns_in(options.irrelevant)]
        numeric = [frame[name] for name in factors if frame[name].dtype.is_numeric()]
        comparable = options.comparable or tuple(one for one in options.guideline if one in options.relevant)
        comparable = comparable or options.relevant
        groups = tables["risk_groups"].fill_nan(None).iter_rows(named=True)
        about = About(
            **options.model_dump(exclude={"comparable", "value_labels"}),
            source=records.source.name,
            cases=frame.height,
            federal=records.federal,
            value_labels={name: records.source.labels(name) for name in factors if records.source.has(name)},
            ranges={column.name: (column.min(), column.max()) for column in numeric},
            yes_no=[column.name for column in numeric if set(column.drop_nulls().unique()) == {0, 1}],
            comparable=comparable,
            comparables=_comparables(frame, comparable, options.min_cell),
            flagged=two.flags.flagged[~one.test].mean(),
            auc=area,
            baseline=area["baseline"],
            beats_baseline=area["p"] is not None and area["p"] <= 1 - options.level,
            groups=[row if row["n"] >= options.min_cell else dict.fromkeys(row) for row in groups],
        )
        return cls(about, one.posterior, one.strata, one.yardsticks[TEST], two.instrument)

    def save(self, path: FilePath) -> Path:
        """Write one NPZ file, for `fairweigh case`."""
        trees, arrays = self.posterior.stored()
        like, usual = self.yardstick.like, self.yardstick.usual
        arrays |= {f"like_{field.name}": getattr(like, field.name) for field in fields(like)}
        arrays |= {"strata": self.strata.nodes, "usual_codes": usual.codes, "usual_medians": usual.medians}
        header = {"about": self.about.model_dump(), "trees": trees, "instrument": self.instrument.model_dump()}
        return save_archive(path, KIND, FORMAT, header, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a model that `save` wrote."""
        return load_archive(path, KIND, FORMAT, cls._restore)

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        about, instrument = About.model_validate(header["about"]), Instrument.model_validate(header["instrument"])
        posterior, strata = (
            Posterior.restore(header["trees"], arrays),
            Strata(arrays["strata"].astype(np.int64, casting="safe")),
        )
        columns = len(posterior.rules.predictors)
        strata.check(columns)
        like = LikeCases(**{field.name: arrays[f"like_{field.name}"] for field in fields(LikeCases)})
        usual = UsualSentences(arrays["usual_codes"].astype(np.uint16, casting="safe"), arrays["usual_medians"])
        terms, relevant = instrument.terms, {one.name for one in posterior.rules.predictors}
        numeric = set(terms.design.columns) - set(terms.design.levels)
        if (
            like.starts.shape != (len(strata) + 1,)
            or like.starts.dtype.kind != "i"
            or like.starts[0] != 0
            or not all(
                np.isfinite(part).all() for part in (like.sentences, like.smoothed, like.residuals, usual.medians)
            )
            or usual.medians.ndim != 1
            or len(about.guideline) not in (0, 2)
            or not set(about.comparable) <= relevant
            or not all(terms.design.levels.values())
            or not set(terms.design.levels) <= set(terms.design.columns)
            or not set(terms.medians) == numeric <= set(about.ranges)
            or (np.diff(like.starts) < 1).any()
            or not like.sentences.shape == like.smoothed.shape == like.residuals.shape == (like.starts[-1],)
            or usual.codes.shape != (len(usual.medians), columns)
            or len(about.groups) != len(instrument.groups)
        ):
            raise ValueError("its parts do not fit together")
        return cls(about, posterior, strata, Yardstick(like, usual, about.rule, about.cap), instrument)


def _comparables(frame: pl.DataFrame, columns: tuple[str, ...], min_cell: int) -> list[dict[str, Any]]:
    """Only the sets of at least `min_cell` cases, so that the file can be handed on."""
    months = pl.col(SENTENCE)
    summaries = [pl.len(), months.mean(), months.median(), (months > 0).mean()]
    cells = frame.group_by(pl.selectors.by_name(columns), maintain_order=True).agg(
        summary.alias(f":{place}") for place, summary in enumerate(summaries)
    )
    return [
        {"values": values, "n": n, "mean": mean, "median": median, "imprisoned": imprisoned}
        for *values, n, mean, median, imprisoned in cells.iter_rows()
        if n >= min_cell
    ]
