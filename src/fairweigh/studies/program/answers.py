"""One method's estimate of one quantity, and its interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from fairweigh.stats.balance import effective_size
from fairweigh.stats.weighting import Floats
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.sample import Sample


def targets_of(options: ProgramOptions) -> tuple[str, ...]:
    """Whom the estimates are about. The first fills the `estimates` table."""
    return ("non_participants", "everyone") if options.pilot else (options.effect_on,)


@dataclass(frozen=True)
class Answer:
    """A rate or mean under the program; with a comparison group, an effect and the two means that make it."""

    estimate: float = np.nan
    se: float = np.nan
    freedom: float = np.nan
    with_program: float = np.nan
    without_program: float = np.nan

    def interval(self, sample: Sample) -> dict[str, float]:
        """Student's interval: on the log odds for a rate, and never past what is possible."""
        rate = sample.binary and sample.options.pilot
        limits = (0 if rate else -1, 1) if sample.binary else (-np.inf, np.inf)
        estimate = float(np.clip(self.estimate, *limits))
        # With no variation among the outcomes, an error of zero is a lack of evidence and not certainty.
        known = self.se > 1e-9 * sample.outcome.std() > 0 and self.freedom >= 1 and not np.isnan(estimate)
        se = self.se if known else np.nan
        reach = np.array([-1, 1]) * stdtrit(self.freedom, (1 + sample.options.level) / 2) * se
        if rate and 0 < estimate < 1:
            low, high = expit(logit(estimate) + reach / (estimate * (1 - estimate)))
        else:
            low, high = np.clip(estimate + reach, *limits)
        return {"estimate": estimate, "low": float(low), "high": float(high), "se": se}


def freedom(sample: Sample, weights: Floats) -> float:
    """One less than the smaller group's effective number of people, since a few heavy weights make an error unsure."""
    arms = [sample.joined] if sample.options.pilot else sample.arms.values()
    totals = (weights[arm] if sample.person is None else np.bincount(sample.person, weights * arm) for arm in arms)
    return min(effective_size(total.astype(float)) for total in totals) - 1
