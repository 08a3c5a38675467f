"""From checked columns to a fitted model, by the sampler that the settings name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator
from threadpoolctl import threadpool_limits

from fairweigh.data.design import Design
from fairweigh.errors import InputError
from fairweigh.models.probit import gibbs, marginal, mixture
from fairweigh.models.probit.draws import Diagnostics, Draws, judge
from fairweigh.models.probit.fitted import Fitted, Scaling
from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel
from fairweigh.models.probit.separation import Separation

MOST_ROWS_A_PERSON = 2000
MOST_TERMS = 300
GUARDED_SD = 1.0  # Of the guarded prior for a one-sided category, on the probit scale.
DRAWS = {("normal", "auto"): 5000, ("mixture", "auto"): 500, ("normal", "gibbs"): 15_000, ("mixture", "gibbs"): 40_000}


class Settings(BaseModel):
    """The parameters of `RandomProbit`, checked."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    effects: Literal["normal", "mixture"] = "normal"
    sampler: Literal["auto", "gibbs"] = "auto"
    priors: Literal["paper", "guarded"] = "guarded"
    tau: float | None = Field(None, ge=0, le=10)
    terms: tuple[str, ...] | None = None
    draws: int | None = Field(None, ge=100, le=1_000_000)
    burn: int | None = Field(None, ge=0)
    components: int = Field(30, ge=2, le=100)
    thin_people: bool = True
    random_state: int = Field(2020, ge=0)

    @model_validator(mode="after")
    def _tau_is_normal(self) -> Self:
        if self.tau is not None and self.effects == "mixture":
            raise InputError("A stated tau describes normal effects. Leave out tau, or the mixture.", option="tau")
        return self


def fit(
    frame: pl.DataFrame, events: np.ndarray, people: np.ndarray, terms: Sequence[str], settings: Settings
) -> Fitted:
    """Fit to a frame of predictors, true/false events and people's codes (0, 1, 2, ...)."""
    if events.all() or not events.any():
        which = "Every one" if events.any() else "None"
        raise InputError(f"{which} of the {len(events):,} training rows has the event: there is nothing to learn.")
    longest = check_history_length(np.bincount(people))
    if longest < 2 and settings.tau is None:
        raise InputError(
            "Nobody appears twice in the training rows, so they cannot show how much people with the same record "
            "differ (tau). Supply repeated cases, or state tau for a what-if: --tau 0.45, or tau=0.45 in Python, is "
            "about what Lum, Dunson and Johndrow found for missed court dates in Kentucky.",
            option="tau",
        )
    if not terms:
        raise InputError("Name at least one predictor.", option="predictors")
    design = Design.learn(frame, terms)
    if len({"intercept", "tau", *design.names}) < len(design.names) + 2:
        raise InputError(
            'A predictor is named twice, or is called "intercept" or "tau". Rename it.', option="predictors"
        )
    if len(design.names) > MOST_TERMS:
        message = f"The predictors make {len(design.names):,} columns, past this model's limit of {MOST_TERMS}."
        raise InputError(f"{message} Merge rare categories, or leave a predictor out.", option="predictors")
    scaling = Scaling.learn(design, frame)
    # The matrices are small, so more threads only add overhead, and would change the order of sums.
    with threadpool_limits(1, "blas"):
        panel = Panel.arrange(scaling(frame), events, people)
        spans = _one_sided(panel)
        if spans and settings.priors == "guarded":
            scale = scaling.scale.copy()
            scale[list(spans)] *= np.array(list(spans.values())) * np.sqrt(PRIOR_VARIANCE) / GUARDED_SD
            scaling = replace(scaling, scale=scale)
            panel = Panel.arrange(scaling(frame), events, people)
        return Fitted(scaling, *_sample(panel, settings), tuple(design.names[column] for column in spans))


def _one_sided(panel: Panel) -> dict[int, float]:
    """The two-valued predictors whose rarer value has only one outcome, each with the gap between its values."""
    values = {column - 1: np.unique(panel.design[:, column]) for column in Separation.find(panel).columns}
    return {column: float(np.ptp(found)) for column, found in values.items() if len(found) == 2}


def check_history_length(lengths: np.ndarray) -> int:
    """The longest of people's numbers of rows, unless it is past the limit."""
    if (longest := int(lengths.max(initial=0))) > MOST_ROWS_A_PERSON:
        raise InputError(
            f"One person has {longest:,} rows, past the limit of {MOST_ROWS_A_PERSON:,}. Check that the column "
            "identifies people, and that no value in it stands for an unknown person.",
            option="person",
        )
    return longest


def _sample(panel: Panel, settings: Settings) -> tuple[Draws, Diagnostics]:
    rng, draws = (
        np.random.default_rng(settings.random_state),
        settings.draws or DRAWS[settings.effects, settings.sampler],
    )
    if settings.sampler == "gibbs":
        return _gibbs(panel, settings, draws, rng)
    if settings.effects == "mixture":
        return mixture.sample(panel, components=settings.components, draws=draws, rng=rng)
    return marginal.sample(panel, stated_tau=settings.tau, draws=draws, thin_people=settings.thin_people, rng=rng)


def _gibbs(panel: Panel, settings: Settings, draws: int, rng: np.random.Generator) -> tuple[Draws, Diagnostics]:
    """One chain of a stated length, as in the paper."""
    normal = settings.effects == "normal"
    chain = (
        gibbs.NormalGibbs(panel, rng, settings.tau) if normal else gibbs.MixtureGibbs(panel, rng, settings.components)
    )
    burn = settings.burn if settings.burn is not None else draws // 3 if normal else draws
    found = chain.draws(gibbs.run(chain.sweep, burn=burn, draws=draws))
    watched = found.coefficients if normal else mixture.watched(found)
    if normal and settings.tau is None:
        watched = np.column_stack([watched, found.tau])
    return found, judge("gibbs", watched[None], least_ess=100, most_r_hat=1.05)
