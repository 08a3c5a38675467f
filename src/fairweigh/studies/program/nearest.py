"""The nearest-neighbor estimates, with and without the correction for imperfect matches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairweigh.stats.matching import Matches, Space, match, mismatch_bias, outcome_noise, reuse_variance
from fairweigh.stats.weighting import Floats, Mask, Mean, plain_mean
from fairweigh.studies.program.answers import Answer, freedom, targets_of
from fairweigh.studies.program.fits import OutcomeModel
from fairweigh.studies.program.sample import Sample


@dataclass(frozen=True)
class Matching:
    """Each leg's matches of the other group to its donors. Arrays have an entry for every row of the sample."""

    sample: Sample
    matches: list[Matches]
    noise: list[Floats]
    models: list[OutcomeModel]

    @classmethod
    def of(cls, sample: Sample, space: Space, models: list[OutcomeModel]) -> "Matching":
        options, matches, noise = sample.options, [], []
        for leg in sample.legs:
            donors = space[leg.donors]
            found = match(
                space[~leg.donors], donors, neighbors=options.neighbors, caliper=options.caliper, jobs=options.jobs
            )
            matches.append(found)
            if sample.person is None:
                noise.append(outcome_noise(donors, sample.outcome[leg.donors], jobs=options.jobs))
        return cls(sample, matches, noise, models)

    def of_targets(self, values: list[Floats]) -> Floats:
        """Each leg's values for the people who borrow, and NaN for the rest."""
        spread = np.full(len(self.sample), np.nan)
        for leg, part in zip(self.sample.legs, values, strict=True):
            spread[~leg.donors] = part
        return spread

    def uses(self, power: int = 1) -> Floats:
        """As `Matches.uses`, and zero for people who do not lend."""
        spread = np.zeros(len(self.sample))
        for leg, matches in zip(self.sample.legs, self.matches, strict=True):
            spread[leg.donors] = matches.uses(power)
        return spread

    @cached_property
    def distance(self) -> Floats:
        return self.of_targets([matches.distance for matches in self.matches])

    @cached_property
    def matched(self) -> Mask:
        return ~np.isnan(self.distance)

    @cached_property
    def weights(self) -> Floats:
        return self.matched + self.uses()

    @cached_property
    def borrowed(self) -> Floats:
        """The mean outcome of each person's matches."""
        pairs = zip(self.sample.legs, self.matches, strict=True)
        return self.of_targets([matches.borrowed(self.sample.outcome[leg.donors]) for leg, matches in pairs])

    def answers(self, *, corrected: bool) -> dict[str, Answer]:
        """The estimate for each target. People with no match are left out of it."""
        sample = self.sample
        if not self.matched.any():
            return {}
        borrowed = self.borrowed + self._bias() if corrected else self.borrowed
        everyone = self.matched | sample.joined if sample.options.pilot else self.matched
        return {
            target: self._answer(borrowed, everyone if target == "everyone" else self.matched)
            for target in targets_of(sample.options)
        }

    def _bias(self) -> Floats:
        x, outcome = self.sample.model.x[:, 1:], self.sample.outcome
        pairs = zip(self.sample.legs, self.matches, strict=True)
        return self.of_targets(
            [mismatch_bias(one, x[~leg.donors], x[leg.donors], outcome[leg.donors]) for leg, one in pairs]
        )

    def _both_ways(self, borrowed: Floats) -> tuple[Floats, Floats]:
        """Each row's outcome with the program and without; the second is zero where there is no comparison group."""
        joined, own = self.sample.joined, self.sample.outcome
        without = np.zeros(len(own)) if self.sample.options.pilot else np.where(joined, borrowed, own)
        return np.where(joined, own, borrowed), without

    def _answer(self, borrowed: Floats, averaged: Mask) -> Answer:
        sample = self.sample
        with_program, without = (values[averaged] for values in self._both_ways(borrowed))
        values = with_program - without
        if sample.person is None:
            parts = zip(sample.legs, self.matches, self.noise, strict=True)
            reuse = sum(reuse_variance(matches, noise, averaged[leg.donors]) for leg, matches, noise in parts)
            se = np.sqrt(max(values.var() * len(values) + reuse, 0)) / len(values)
        else:
            se = self._linear_form(averaged).standard_error(sample.person)
        return Answer(values.mean(), se, freedom(sample, self.weights), with_program.mean(), without.mean())

    def _linear_form(self, averaged: Mask) -> Mean:
        """The estimate as a sum over rows (Otsu and Rai, 2017), whose terms can be added up by person."""
        sample = self.sample
        pairs = list(zip(sample.legs, self.models, strict=True))
        with_program, without = self._both_ways(self.of_targets([model.expected[~leg.donors] for leg, model in pairs]))
        errors = sum(leg.donors * (sample.outcome - model.expected) * (1 if leg.joined else -1) for leg, model in pairs)
        mean = plain_mean(np.where(averaged, with_program - without, 0), averaged)
        return Mean(mean.value, mean.influence + self.uses() * errors / averaged.sum())
