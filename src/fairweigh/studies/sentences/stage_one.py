"""Stage one: what sentence the relevant factors lead one to expect, and past what length one is especially lengthy."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtri

from fairweigh.models.hbart.chain import Draws, Plan, run_chain
from fairweigh.models.hbart.posterior import Posterior, collapse
from fairweigh.models.hbart.rules import Predictor, Rules, cuts_for, sorted_patterns
from fairweigh.parallel import run_tasks
from fairweigh.studies.sentences.like_cases import Forecast, LikeCases
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.records import FLOOR, SENTENCE
from fairweigh.studies.sentences.strata import Strata

FOLDS, CHAINS, DRAWS = 5, 4, 100
TEST = FOLDS  # The part that test rows are in; training rows are in their fold.
STRATUM_CASES, STRATUM_FLAGS, MOST_STRATA = 250, 20, 500
FEWEST_TWINS = 5


@dataclass(frozen=True)
class UsualSentences:
    """The median sentence of each set of at least FEWEST_TWINS cases that agree on every relevant factor."""

    codes: np.ndarray
    medians: np.ndarray

    @classmethod
    def learn(cls, codes: np.ndarray, sentence: np.ndarray) -> Self:
        distinct, which = sorted_patterns(codes)
        count = np.bincount(which)
        medians = sentence[np.lexsort((sentence, which))][np.cumsum(count) - count + (count - 1) // 2]
        return cls(distinct[count >= FEWEST_TWINS], medians[count >= FEWEST_TWINS])

    def of(self, codes: np.ndarray) -> np.ndarray:
        """Each row's usual sentence, or 0 where it has too few twins."""
        distinct, which = sorted_patterns(np.vstack([self.codes, codes]))
        usual = np.zeros(len(distinct))
        usual[which[: len(self.codes)]] = self.medians
        return usual[which[len(self.codes) :]]


@dataclass(frozen=True)
class Yardstick:
    """Turns a forecast into a threshold."""

    like: LikeCases
    usual: UsualSentences
    rule: str
    cap: float | None

    def threshold(self, forecast: Forecast, least: np.ndarray, alpha: float) -> np.ndarray:
        """A sentence is flagged if it is longer than this. `least` is the longest that may never be flagged."""
        if self.rule == "normal":
            return forecast.expected + ndtri(1 - alpha) * forecast.sd
        return np.minimum(np.maximum(self.like.quantile(forecast, 1 - alpha), least), self.cap or np.inf)

    def chance(self, forecast: Forecast, threshold: np.ndarray) -> np.ndarray:
        """The share of like cases over the threshold. Ties hold it below alpha, by different amounts for each."""
        return np.where(threshold >= (self.cap or np.inf), 0.0, self.like.share_above(forecast, threshold))


@dataclass(frozen=True)
class Flags:
    """Every row's threshold at one alpha, whether it is over it, and the chance of that among like cases."""

    alpha: float
    threshold: np.ndarray
    flagged: np.ndarray
    chance: np.ndarray


@dataclass(frozen=True)
class StageOne:
    """The fitted trees, and each row's forecast from trees that never saw it. `yardsticks` has one for each part."""

    posterior: Posterior
    strata: Strata
    yardsticks: list[Yardstick]
    part: np.ndarray
    sentence: np.ndarray
    forecast: Forecast
    least: np.ndarray

    @property
    def test(self) -> np.ndarray:
        return self.part == TEST

    def flags(self, alpha: float) -> Flags:
        threshold, chance = np.empty((2, len(self.part)))
        for part, yardstick in enumerate(self.yardsticks):
            rows = np.flatnonzero(self.part == part)
            threshold[rows] = yardstick.threshold(self.forecast[rows], self.least[rows], alpha)
            chance[rows] = yardstick.chance(self.forecast[rows], threshold[rows])
        return Flags(alpha, threshold, self.sentence > threshold, chance)


def fit_stage_one(frame: pl.DataFrame, options: SentencesOptions, seed: np.random.SeedSequence) -> StageOne:
    """Split the rows, fit the trees to the training rows and to each four fifths of them, and calibrate."""
    rng, sentence = np.random.default_rng(seed), frame[SENTENCE].to_numpy()
    part = _parts(sentence, options.test_share, rng)
    train = part != TEST
    # Which categories exist is read from all rows, so that a rare one among the test rows has a code.
    cuts = cuts_for(frame.height, len(options.relevant))
    rules = Rules([Predictor.learn(frame[column], cuts, train) for column in options.relevant])
    codes = rules.codes(frame)
    posterior, expected, sd = _cross_fit(rules, codes, sentence, part, options, seed)
    expected = expected if options.rule == "normal" else expected.clip(sentence[train].min(), sentence[train].max())
    fewest = max(STRATUM_CASES, round(STRATUM_FLAGS / options.alpha), int(train.sum()) // MOST_STRATA)
    strata = Strata.learn(rules.predictors, codes[train], expected[train], sd[train], fewest)
    forecast = Forecast(strata.of(codes), expected, sd)
    least = frame[FLOOR].fill_null(0).to_numpy(writable=True) if FLOOR in frame.columns else np.zeros(frame.height)
    yardsticks = []
    for held in (part == number for number in range(FOLDS + 1)):
        known = train & ~held
        usual = UsualSentences.learn(codes[known], sentence[known])
        like = LikeCases.learn(forecast[known], sentence[known], rng)
        yardsticks.append(Yardstick(like, usual, options.rule, options.cap))
        least[held] = np.maximum(least[held], usual.of(codes[held]))
    return StageOne(posterior, strata, yardsticks, part, sentence, forecast, least)


def _parts(sentence: np.ndarray, test_share: float, rng: np.random.Generator) -> np.ndarray:
    """A random split within each run of 100 cases by sentence, so that every part has its share of the longest."""
    order = np.lexsort((rng.random(len(sentence)), -sentence))
    places = rng.permuted(np.tile(np.arange(100), (len(order) // 100 + 1, 1)), axis=1)
    position = np.empty(len(order))
    position[order] = (places + rng.random((len(places), 1))).ravel()[: len(order)] / 100
    return np.minimum(position / (1 - test_share) * FOLDS, TEST).astype(np.int64)


def _cross_fit(
    rules: Rules,
    codes: np.ndarray,
    sentence: np.ndarray,
    part: np.ndarray,
    options: SentencesOptions,
    seed: np.random.SeedSequence,
) -> tuple[Posterior, np.ndarray, np.ndarray]:
    burn = options.sweeps // 2
    plan = Plan(burn=burn, draws=min(DRAWS, burn), thin=max(burn // DRAWS, 1))
    parts = [*range(FOLDS), *[TEST] * CHAINS]
    tasks = list(zip(parts, seed.spawn(len(parts)), strict=True))
    fits = run_tasks(
        partial(_fit_without, rules, codes, sentence, part, plan), tasks, jobs=options.jobs, label="Fitting the trees"
    )
    moments = np.empty((len(part), 3))
    for number in range(FOLDS + 1):
        chains = [fit for fit, left_out in zip(fits, parts, strict=True) if left_out == number]
        posterior = Posterior.from_chains(rules, chains)
        moments[part == number] = posterior.moments(codes[part == number])
    return posterior, moments[:, 0], moments[:, 1]


def _fit_without(
    rules: Rules,
    codes: np.ndarray,
    sentence: np.ndarray,
    part: np.ndarray,
    plan: Plan,
    task: tuple[int, np.random.SeedSequence],
) -> Draws:
    known = (part != TEST) & (part != task[0])
    return run_chain(collapse(rules, codes[known], sentence[known]), plan, task[1])
