"""Stage one's tables: how well sentences are predicted, and whether the flag means the same everywhere."""

import itertools

import numpy as np
import polars as pl

from fairweigh.stats.intervals import normal_interval, wilson_interval
from fairweigh.studies.grouping import stacked
from fairweigh.studies.sentences.federal_codes import LIFE
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.records import HIGH, LOW, Records
from fairweigh.studies.sentences.stage_one import Flags, StageOne

BAND_STARTS = (0, 1, 6, 12, 24, 36, 60, 120, 180, 240, 360, LIFE)
POSITIONS = ("Below", "Within", "Above")
NO_GUIDELINE = "Not recorded"
SHARES = (0.1, 0.5, 0.9)


def per_case(records: Records, one: StageOne, flags: Flags) -> pl.DataFrame:
    """What the tables are counted from. Without a guideline, bands go by the expected sentence."""
    options, frame = records.options, records.frame
    cases = pl.DataFrame(
        {
            "sample": np.where(one.test, "test", "train"),
            "sentence": one.sentence,
            "expected": one.forecast.expected,
            "sd": one.forecast.sd,
            "threshold": flags.threshold,
            "flagged": flags.flagged,
            "stratum": one.forecast.stratum + 1,
        }
    )
    months = frame[LOW].to_numpy() if options.guideline else one.forecast.expected
    names = [f"{a} to {b - 1}" if b > a + 1 else str(a) for a, b in itertools.pairwise(BAND_STARTS[:-1])]
    names = [
        "Under 1" if not options.guideline else "0",
        *names[1:],
        f"{BAND_STARTS[-2]} or more",
        "Life",
        NO_GUIDELINE,
    ]
    band = np.where(np.isnan(months), len(names) - 1, np.searchsorted(BAND_STARTS[1:], months, "right"))
    cases = cases.with_columns(band=pl.Series(names, dtype=pl.Enum(names)).gather(band))
    if not options.guideline:
        return cases
    sentence, low, high = pl.col("sentence"), frame[LOW].clip(upper_bound=options.cap or np.inf), frame[HIGH]
    position = (
        pl.when(sentence < low).then(0).when(sentence > high).then(2).when((sentence >= low) & (sentence <= high))
    )
    return cases.with_columns(
        position=position.then(1).replace_strict(range(3), POSITIONS, default=None, return_dtype=pl.Enum(POSITIONS)),
        guideline_min=frame[LOW],
        guideline_max=high,
    )


def fit_table(cases: pl.DataFrame, level: float) -> pl.DataFrame:
    """R² in each sample, with an interval by the delta method. The training rows' is out of fold."""
    rows = []
    for sample in ("train", "test"):
        part = cases.filter(sample=sample)
        y = part["sentence"].to_numpy()
        error, spread = (y - part["expected"].to_numpy()) ** 2, (y - y.mean()) ** 2
        total = spread.mean() or np.nan
        se = np.std(error - error.mean() / total * spread) / total / np.sqrt(len(y))
        r2 = normal_interval(1 - error.mean() / total, se, level=level, within=(-np.inf, 1))
        rows.append({"sample": sample, "metric": "r2", "n": len(y), **r2.row(), "rmse": np.sqrt(error.mean())})
    return stacked(rows)


def shares(cases: pl.DataFrame, keys: list[str], level: float) -> pl.DataFrame:
    """The share over its threshold as `estimate`, and the share at or over it as `reached`."""
    reached = (pl.col("sentence") >= pl.col("threshold")).sum()
    counts = {"n": pl.len(), "flagged": pl.col("flagged").sum(), "reached": reached}
    table = cases.group_by(keys).agg(**counts).sort(keys) if keys else cases.select(**counts)
    over, at = (wilson_interval(table[name], table["n"], level=level) for name in ("flagged", "reached"))
    table = table.with_columns(**over.columns(), reached=at.estimate, reached_low=at.low, reached_high=at.high)
    return table.with_columns(pl.selectors.enum().cast(pl.String), pl.selectors.integer().cast(pl.Int64))


def bands_table(cases: pl.DataFrame, level: float) -> pl.DataFrame:
    """For all rows and the test rows, overall and in each band."""
    parts = [
        shares(rows, keys, level).with_columns(sample=pl.lit(sample, pl.String))
        for sample, rows in ((None, cases), *((name, cases.filter(sample=name)) for name in ("train", "test")))
        for keys in ([], ["band"])
    ]
    return stacked(parts).select("sample", "band", pl.exclude("sample", "band"))


def positions_table(cases: pl.DataFrame, level: float) -> pl.DataFrame:
    """Flags among sentences below, within and above their guideline range, overall and in each band."""
    placed = cases.with_columns(pl.col("position").cast(pl.Enum([*POSITIONS, NO_GUIDELINE])).fill_null(NO_GUIDELINE))
    table = stacked(shares(placed, keys, level) for keys in (["position"], ["band", "position"]))
    return table.select("band", "position", "n", "flagged", "estimate", "low", "high")


def predicted_table(cases: pl.DataFrame) -> pl.DataFrame:
    """Test rows in bins of the expected sentence, with the spread of their actual sentences."""
    test = cases.filter(sample="test")
    expected = test["expected"].to_numpy()
    bins = int(np.clip(test.height // 50, 2, 20))
    # Bins narrow toward the top, where a few cases span most of the axis.
    depth = 2 if test.height >= 50 * bins**2 // 2 else 1
    edges = np.quantile(expected, 1 - np.linspace(0, 1, bins + 1)[-2:0:-1] ** depth)
    spread = {f"p{round(100 * share)}": pl.col("sentence").quantile(share, "linear") for share in SHARES}
    table = test.group_by(bin=pl.Series(np.searchsorted(edges, expected) + 1)).agg(
        pl.col("expected", "threshold").mean(), n=pl.len().cast(pl.Int64), actual=pl.col("sentence").mean(), **spread
    )
    return table.sort("bin").with_columns(sample=pl.lit("test"))


def factors_table(records: Records, one: StageOne) -> pl.DataFrame:
    """Every factor with its role, and for the relevant ones their share of the trees' splits."""
    options: SentencesOptions = records.options
    relevant = one.posterior.importance().rename({"predictor": "factor"}).with_columns(role=pl.lit("relevant"))
    table = stacked([relevant, {"factor": options.irrelevant, "role": "irrelevant"}])
    labels = [" and ".join(map(options.label, term.split(":"))) for term in table["factor"]]
    return table.select("factor", pl.Series("label", labels), "role", "mean", "variance")
