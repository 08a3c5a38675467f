"""Each way of updating a model, replayed with only the outcomes that were known when each cohort began."""

import numpy as np
from scipy.special import expit, logit

from fairweigh.parallel import run_tasks
from fairweigh.stats.shift import intercept_shift, recalibration
from fairweigh.studies.drift.cases import Cases
from fairweigh.studies.drift.learners import Lesson, Model
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.profiles import Profiles, Sample

NOTHING = "nothing"
# From the least work to the most, which is the order in which they are preferred.
REMEDIES = (NOTHING, "intercept", "recalibrate", "refit", "window", "weights")
SCHEDULES = (1, 2, 3, 4, 6, 8, 12)
ENOUGH_EVENTS = 100  # Of each outcome: an adjustment reaches back over further cohorts until it has this many.
LEAST_EVENTS = 10

Risks = dict[tuple[str, str], np.ndarray]  # By model and remedy.


class Backtest:
    """The replay. `cohorts` are the places of the cohorts at whose start an update was possible."""

    def __init__(self, cases: Cases, options: DriftOptions) -> None:
        self.cases, self.options = cases, options
        self.first_later = int(cases.cohort[cases.later.rows.start])
        later = range(self.first_later, len(cases.cohorts))
        ready = cases.known[cases.training.rows].max()
        self.deployed = next((place for place in later if ready <= cases.starts[place] + 1e-9), len(cases.cohorts))
        self.cohorts = [
            place
            for place in range(self.deployed, len(cases.cohorts))
            if self._scarcer(self._new(place)) >= LEAST_EVENTS
        ]
        self.schedules = [every for every in SCHEDULES if self.deployed + every < len(cases.cohorts)] or [1]

    @property
    def rows(self) -> slice:
        return slice(self.cases.cohorts[self.cohorts[0]].rows.start, len(self.cases.event))

    def replay(
        self, models: list[Model], profiles: Profiles | None, *, schedules: bool
    ) -> dict[tuple[str, str, int], np.ndarray]:
        """The risk that each case in `rows` would have been given, by model, remedy and cohorts between updates.

        With `schedules`, the first model is also updated less often than every cohort.
        """
        longest = self.schedules[-1] if schedules else 1
        found = run_tasks(
            lambda place: self._update(models, profiles, place, longest),
            self.cohorts,
            jobs=self.options.jobs,
            label="Back-testing",
        )
        updates = dict(zip(self.cohorts, found, strict=True))
        replayed = {}
        for model in models:
            replayed[model.name, NOTHING, 0] = model.risk[self.rows]
            for remedy in REMEDIES[1 : None if profiles else 3]:
                for every in self.schedules if schedules and model is models[0] else [1]:
                    replayed[model.name, remedy, every] = self._in_force(updates, model, remedy, every)
        return replayed

    def _in_force(self, updates: dict[int, Risks], model: Model, remedy: str, every: int) -> np.ndarray:
        risk = model.risk.copy()
        for place, update in updates.items():
            if (place - self.deployed) % every == 0:
                rows = self._served(place, every)
                risk[rows] = update[model.name, remedy][: rows.stop - rows.start]
        return risk[self.rows]

    def _served(self, place: int, cohorts: int) -> slice:
        served = self.cases.cohorts[place : place + cohorts]
        return slice(served[0].rows.start, served[-1].rows.stop)

    def _update(self, models: list[Model], profiles: Profiles | None, place: int, longest: int) -> Risks:
        """Every remedy as it would have been made at the start of one cohort, applied to that cohort and the next."""
        cases, options, served = self.cases, self.options, self._served(place, longest)
        recent = self._latest(self._new(place), 1)
        risks: Risks = {}
        for model in models:
            log_odds, then = logit(model.risk[recent]), logit(model.risk[served])
            line, _ = recalibration(log_odds, cases.event[recent])
            risks[model.name, "intercept"] = expit(then + intercept_shift(log_odds, cases.event[recent]))
            risks[model.name, "recalibrate"] = line.predict(then[:, None])
        if profiles is None:
            return risks
        known = self._known(place)
        weights = 0.5 ** ((cases.cohort[known[-1]] - cases.cohort[known]) / options.half_life)
        whole, window = Sample(profiles, known), Sample(profiles, self._latest(known, options.window))
        for sample, remedies in (whole, {"refit": None, "weights": weights}), (window, {"window": None}):
            x, of_row = sample.as_seen(served)
            for remedy, weight in remedies.items():
                lesson = Lesson.of(sample, cases.event, cases.fold, weight)
                for model in models:
                    assert model.method
                    risks[model.name, remedy] = (
                        lesson.risks(model.method, x, options.seed + place)[of_row]
                        if lesson.teachable
                        else model.risk[served]
                    )
        return risks

    def _known(self, place: int) -> np.ndarray:
        """The cases whose outcomes were complete when a cohort began."""
        return np.flatnonzero((self.cases.cohort < place) & (self.cases.known <= self.cases.starts[place] + 1e-9))

    def _new(self, place: int) -> np.ndarray:
        known = self._known(place)
        return known[known >= self.cases.later.rows.start]

    def _latest(self, rows: np.ndarray, cohorts: int) -> np.ndarray:
        """Those of the rows in their last few cohorts, and in earlier ones if needed for `ENOUGH_EVENTS`."""
        cohort = self.cases.cohort[rows]
        first = cohort[-1] - cohorts + 1
        while first > cohort[0] and self._scarcer(rows[cohort >= first]) < ENOUGH_EVENTS:
            first -= 1
        return rows[cohort >= first]

    def _scarcer(self, rows: np.ndarray) -> int:
        events = int(self.cases.event[rows].sum())
        return min(events, len(rows) - events)
