"""What the headline means: against a benchmark, at scale, and if people selected themselves on something unrecorded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fairweigh.stats.sensitivity import Shift, mean_shift, rate_shift, tipping_strength
from fairweigh.stats.weighting import odds_weights
from fairweigh.studies.program.answers import targets_of
from fairweigh.studies.program.evaluation import Evaluation
from fairweigh.studies.program.fits import chance_of_donor

STRENGTHS = (1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0)
USUAL_SCALE = 1_000


def stakes(evaluation: Evaluation, headline: str) -> dict[str, pl.DataFrame]:
    sample, options = evaluation.sample, evaluation.sample.options
    rows = {target: evaluation.row(headline, target) for target in targets_of(options)}
    neutral = options.benchmark if options.pilot else 0.0
    tables: dict[str, list[dict[str, Any]]] = {"benchmark": [], "averted": [], "sensitivity": [], "tipping": []}
    for target, row in rows.items():
        rise, fall = (_shift(evaluation, target, rising) for rising in (True, False))
        limits = (0 if options.pilot else -1, 1) if sample.binary else (-np.inf, np.inf)
        tables["sensitivity"] += [{"target": target, **bound} for bound in _bounds(row, rise, fall, limits)]
        if neutral is not None:
            tables["tipping"].append({"target": target, "neutral": neutral, **_tipping(row, neutral, rise, fall)})
        if options.benchmark is not None:
            tables["benchmark"].append({"target": target, **_against_benchmark(row, options.benchmark, evaluation)})
        if not options.pilot and (sample.binary or options.scale):
            scale = options.scale or USUAL_SCALE
            averted = {"estimate": -scale * row["estimate"], "low": -scale * row["high"], "high": -scale * row["low"]}
            tables["averted"].append({"target": target, "scale": scale, **averted})
    return {name: pl.DataFrame(table) for name, table in tables.items() if table}


def _against_benchmark(row: dict[str, float], benchmark: float, evaluation: Evaluation) -> dict[str, float]:
    options = evaluation.sample.options
    months, theirs = options.follow_up_months or np.nan, options.benchmark_months or np.nan
    steady = 1 - (1 - benchmark) ** (months / theirs) if evaluation.sample.binary else np.nan
    return {
        "rate": row["estimate"],
        "benchmark": benchmark,
        **{name: row[name] - benchmark for name in ("estimate", "low", "high")},
        "follow_up_months": months,
        "benchmark_months": theirs,
        "benchmark_at_steady_pace": steady,
    }


def _shift(evaluation: Evaluation, target: str, rising: bool) -> Shift:
    """How far hidden self-selection of a given strength could raise, or lower, the estimate."""
    sample, parts = evaluation.sample, []
    predictions = evaluation.cross.expected if evaluation.cross else [model.expected for model in evaluation.models]
    for leg, expected in zip(sample.legs, predictions, strict=True):
        up = rising == leg.joined  # An effect rises when the outcome without the program falls.
        if sample.binary:
            shift = rate_shift(expected[~leg.donors] if up else 1 - expected[~leg.donors])
        else:
            weights = odds_weights(chance_of_donor(sample.chance, leg), leg.donors, ~leg.donors)[leg.donors]
            shift = mean_shift((sample.outcome - expected)[leg.donors] * (1 if up else -1), weights)
        parts.append(((~leg.donors).mean() if target == "everyone" else 1.0, shift))
    return lambda strength: sum(share * shift(strength) for share, shift in parts)


def _bounds(row: dict[str, float], rise: Shift, fall: Shift, limits: tuple[float, float]) -> Iterator[dict[str, float]]:
    for strength in STRENGTHS:
        up, down = rise(strength), fall(strength)
        bounds = {
            "least": row["estimate"] - down,
            "most": row["estimate"] + up,
            "low": row["low"] - down,
            "high": row["high"] + up,
        }
        yield {"strength": strength, **{name: float(np.clip(value, *limits)) for name, value in bounds.items()}}


def _tipping(row: dict[str, float], neutral: float, rise: Shift, fall: Shift) -> dict[str, float]:
    """The strengths at which the estimate, and the nearer end of its interval, reach the neutral value."""
    shift, sign, end = (rise, 1, "high") if row["estimate"] < neutral else (fall, -1, "low")
    gaps = {"strength": sign * (neutral - row["estimate"]), "strength_for_interval": sign * (neutral - row[end])}
    return {name: np.nan if np.isnan(gap) else tipping_strength(shift, gap) or np.nan for name, gap in gaps.items()}
