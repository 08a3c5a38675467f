"""The what-ifs of the paper's Figure 9. Every possible history is weighed exactly, where the paper draws 1,000."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import comb, ndtri

from fairweigh.models.probit.draws import Draws
from fairweigh.models.probit.prediction import Histories, predict
from fairweigh.stats.intervals import Interval
from fairweigh.studies.grouping import stacked

LENGTHS = (0, 1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 75, 100)
SIGNALS = {"low": (0.05, 0.15, 0.25), "high": (0.01, 0.25, 0.5)}
LOW_NOISE = 0.1


def learning_curve(risk: float, taus: Sequence[float], *, level: float = 0.95) -> pl.DataFrame:
    """The expected length of the interval for a person whose risk is just what their record says, by cases seen."""
    seen = np.concatenate([np.full(length + 1, length) for length in LENGTHS])
    events = np.concatenate([np.arange(length + 1) for length in LENGTHS])
    chances = comb(seen, events) * risk**events * (1 - risk) ** (seen - events)

    def curve(tau: float) -> dict[str, object]:
        limits = _intervals(risk, tau, seen, events, level)
        lengths = np.bincount(seen, chances * (limits.high - limits.low))[list(LENGTHS)]
        return {"tau": float(tau), "risk": risk, "cases": LENGTHS, "length": lengths}

    return stacked(map(curve, taus))


def scenarios(tau: float, *, level: float = 0.95) -> pl.DataFrame:
    """Intervals after one case, for records with weak or strong `signal` and people who differ by 0.1 or by `tau`."""
    outcomes = np.arange(2)
    return stacked(
        {"signal": signal, "tau": noise, "risk": risk, "event": outcomes}
        | _intervals(risk, noise, np.ones(2, np.int64), outcomes, level).columns()
        for signal, risks in SIGNALS.items()
        for noise in dict.fromkeys([LOW_NOISE, float(tau)])
        for risk in risks
    )


def _intervals(risk: float, tau: float, seen: np.ndarray, events: np.ndarray, level: float) -> Interval:
    """With the parameters known. Each history is a window on a run of events followed by a run of none."""
    most = int(seen.max())
    known = Draws(np.full((16, 1), ndtri(risk)), np.full(16, float(tau)))
    histories = Histories(np.ones((2 * most, 1), np.float32), np.arange(2 * most) < most, most - events, seen)
    return predict(known, np.ones((len(seen), 1), np.float32), histories).interval(level)
