"""Every method, applied to one set of people."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairweigh.stats import weighting
from fairweigh.stats.intervals import wilson_interval
from fairweigh.stats.weighting import Floats, Mean, plain_mean
from fairweigh.studies.program.answers import Answer, freedom, targets_of
from fairweigh.studies.program.distances import geometry
from fairweigh.studies.program.fits import CrossFit, OutcomeModel, capped, chance_of_donor, cross_fit, outcome_model
from fairweigh.studies.program.nearest import Matching
from fairweigh.studies.program.overlap import ruled_out
from fairweigh.studies.program.sample import Sample

METHODS = ("unadjusted", "nearest", "nearest_corrected", "weighted", "entropy_balanced", "regression", "doubly_robust")


@dataclass(frozen=True)
class Evaluation:
    """`separated` is true where the predictors tell the groups wholly apart, so that nothing can be weighted."""

    sample: Sample
    distance: str
    importance: dict[str, float]
    models: list[OutcomeModel]
    matching: Matching
    cross: CrossFit | None
    separated: bool

    @classmethod
    def of(cls, sample: Sample) -> "Evaluation":
        models = [outcome_model(sample, leg.donors) for leg in sample.legs]
        placed, separated = geometry(sample, models), bool(ruled_out(sample).any())
        matching = Matching.of(sample, placed.space, models)
        cross = None if separated else cross_fit(sample)
        return cls(sample, placed.distance, placed.importance, models, matching, cross, separated)

    @cached_property
    def weights(self) -> dict[str, Floats]:
        """Every row's weight under each method that has one. People who only borrow weigh 1."""
        sample = self.sample
        found = {"unadjusted": np.ones(len(sample))}
        if self.matching.matched.any():
            found["nearest"] = self.matching.weights
        if not self.separated:
            found["weighted"] = self._odds()
            parts = [weighting.entropy_weights(sample.model.x, leg.donors, leg.target) for leg in sample.legs]
            if len(solved := [part for part in parts if part is not None]) == len(parts):
                found["entropy_balanced"] = self._with_borrowers(solved)
        return found

    @cached_property
    def answers(self) -> dict[str, dict[str, Answer]]:
        """By method and then target. What could not be estimated is absent."""
        sample, x, outcome, weights = self.sample, self.sample.model.x, self.sample.outcome, self.weights
        legs = sample.legs
        found = {
            "unadjusted": self._compared([plain_mean(outcome, leg.donors) for leg in legs], weights["unadjusted"]),
            "nearest": self.matching.answers(corrected=False),
        }
        if self.separated:
            return found
        found["nearest_corrected"] = self.matching.answers(corrected=True)
        means = [
            weighting.odds_weighted(x, outcome, leg.donors, leg.target, chance_of_donor(sample.chance, leg))
            for leg in legs
        ]
        found["weighted"] = self._compared(means, weights["weighted"])
        if (balancing := weights.get("entropy_balanced")) is not None:
            means = [weighting.entropy_balanced(x, outcome, leg.target, balancing * leg.donors) for leg in legs]
            found["entropy_balanced"] = self._compared(means, balancing)
        if all(leg.donors.sum() > x.shape[1] + 1 for leg in legs):
            means = [
                weighting.modeled(x, outcome, leg.donors, leg.target, model.expected, binary=sample.binary)
                for leg, model in zip(legs, self.models, strict=True)
            ]
            found["regression"] = self._compared(means, weights["weighted"])
        if self.cross:
            found["doubly_robust"] = self._compared(self._doubly_robust(self.cross), weights["weighted"])
        return found

    def row(self, method: str, target: str) -> dict[str, Any]:
        """One estimate as part of a table's row; NaN where there is none."""
        sample = self.sample
        answer = self.answers.get(method, {}).get(target, Answer())
        row = answer.interval(sample)
        if not sample.options.pilot:
            return row | {"with_program": answer.with_program, "without_program": answer.without_program}
        if method == "unadjusted" and sample.binary and sample.person is None:
            row |= wilson_interval(sample.outcome.sum(), sample.joined.sum(), level=sample.options.level).row()
        return row

    def _odds(self) -> Floats:
        legs, chance = self.sample.legs, self.sample.chance
        return self._with_borrowers(
            [weighting.odds_weights(chance_of_donor(chance, leg), leg.donors, leg.target) for leg in legs]
        )

    def _with_borrowers(self, parts: list[Floats]) -> Floats:
        return parts[0] + (parts[1] if len(parts) > 1 else self.sample.borrowers)

    def _doubly_robust(self, cross: CrossFit) -> list[Mean]:
        sample, means = self.sample, []
        for leg, expected in zip(sample.legs, cross.expected, strict=True):
            chance = capped(chance_of_donor(cross.chance, leg), leg)
            if sample.options.learner == "regression":
                rows = sample.outcome, leg.donors, leg.target
                means.append(weighting.doubly_robust(sample.model.x, *rows, chance, expected, binary=sample.binary))
            else:  # Trees have no coefficients to allow for; cross-fitting makes their error second order.
                weights = weighting.odds_weights(chance, leg.donors, leg.target)
                means.append(plain_mean(expected, leg.target) + plain_mean(sample.outcome - expected, weights))
        return means

    def _compared(self, means: list[Mean], weights: Floats) -> dict[str, Answer]:
        """The quantities asked for, from each leg's mean."""
        sample = self.sample
        degrees = freedom(sample, weights)
        if sample.options.pilot:
            # Participants' outcomes are known, so only the others' share of everyone is estimated.
            filled = plain_mean(np.where(sample.joined, sample.outcome, means[0].value), np.ones(len(sample)))
            everyone = Mean(filled.value, filled.influence + sample.borrowers.mean() * means[0].influence)
            pairs = zip(targets_of(sample.options), (means[0], everyone), strict=True)
            return {target: Answer(mean.value, mean.standard_error(sample.person), degrees) for target, mean in pairs}
        with_program = means[0] if len(means) > 1 else plain_mean(sample.outcome, sample.joined)
        effect = with_program - means[-1]
        se = effect.standard_error(sample.person)
        return {sample.options.effect_on: Answer(effect.value, se, degrees, with_program.value, means[-1].value)}
