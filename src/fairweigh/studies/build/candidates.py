"""Candidate items: a predictor or an old item, cut into bands, and written back as a line of an instrument."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING, levels_of
from fairweigh.errors import InputError
from fairweigh.instruments.cells import plain
from fairweigh.instruments.model import LARGEST
from fairweigh.models.points.bands import candidate_cuts
from fairweigh.models.points.problem import Shape

Toml = dict[str, Any]
MOST_ANSWERS = 60  # Of a text predictor, the commonest answers that may have points of their own.


@dataclass(frozen=True)
class Candidate:
    """A question that may go on the scale.

    Attributes
    ----------
    codes
        Each case's band.
    columns
        The data's columns that it reads.
    questions
        Its question as an instrument file states it. An old item's questions are in the old instrument.
    caveat
        A code, a sentence and the cases that it is about, to be noted if the item is chosen.
    """

    name: str
    label: str
    shape: Shape
    codes: np.ndarray
    columns: tuple[str, ...]
    questions: tuple[Toml, ...] = ()
    caveat: tuple[str, str, np.ndarray] | None = None

    def item(self, points: np.ndarray) -> Toml:
        """The instrument's item that gives each band these points."""
        raise NotImplementedError


@dataclass(frozen=True)
class NumberCandidate(Candidate):
    cuts: tuple[float, ...] = ()

    def item(self, points: np.ndarray) -> Toml:
        question = self.questions[0]
        if question["kind"] == "yes/no":
            bands = [{"is": answer, "points": int(given)} for answer, given in zip(("no", "yes"), points, strict=True)]
            return {"question": self.name, "bands": bands}
        changes = np.flatnonzero(np.diff(points)).tolist()
        edges = [None, *(self.cuts[cut] for cut in changes), None]
        bands = []
        for start, end, given in zip(edges, edges[1:], points[[*changes, -1]].tolist(), strict=False):
            upper = {"to": end - 1} if end is not None and question["kind"] == "whole" else {"below": end}
            limits = {key: limit for key, limit in {"from": start, **upper}.items() if limit is not None}
            bands.append(limits | {"points": given})
        return {"question": self.name, "bands": bands}


@dataclass(frozen=True)
class ChoiceCandidate(Candidate):
    band_of: Mapping[str, int] = field(default_factory=dict)

    def item(self, points: np.ndarray) -> Toml:
        bands = [
            {"is": [answer for answer, band in self.band_of.items() if points[band] == given], "points": given}
            for given in np.unique(points).tolist()
        ]
        return {"question": self.name, "bands": bands}


def from_numbers(name: str, label: str, column: pl.Series, train: np.ndarray, direction: int) -> Candidate:
    """Cuts, and the value that a blank counts as, come from the training cases alone."""
    values = column.to_numpy()
    blank = np.isnan(values)
    known, seen = values[~blank], values[train & ~blank]
    if np.abs(known).max(initial=0) > LARGEST:
        raise InputError(f'Column "{name}" holds numbers beyond {LARGEST:g}. Rescale it, or leave it out.', column=name)
    typical = float(np.quantile(seen, 0.5, method="lower")) if len(seen) else 0.0
    kind = "yes/no" if np.isin(known, (0, 1)).all() else "whole" if (known % 1 == 0).all() else "number"
    cuts = np.ones(1) if kind == "yes/no" else candidate_cuts(seen)
    cuts = np.unique(np.ceil(cuts)) if kind == "whole" else cuts
    question: Toml = {"name": name, "label": label, "kind": kind}
    if kind != "yes/no" and known.min() >= 0:
        question["min"] = 0
    caveat = None
    if blank.any():
        question["if_blank"] = ("no", "yes")[int(typical)] if kind == "yes/no" else plain(typical)
        text = f'"{label}" is blank for {{n}} of the cases. The scale counts a blank as {question["if_blank"]}, '
        caveat = "blank_filled", text + "the middle answer among the training cases.", blank
    codes = np.searchsorted(cuts, np.where(blank, typical, values), side="right")
    shape = Shape(len(cuts) + 1, direction=direction)
    return NumberCandidate(
        name, label, shape, codes.astype(np.int16), (name,), (question,), caveat, tuple(cuts.tolist())
    )


def from_choices(
    name: str, label: str, column: pl.Series, train: np.ndarray, min_band: int, code_labels: Mapping[str, str]
) -> Candidate:
    """Answers that are rare in the training cases share one band, or else join the commonest answer."""
    answers, codes = levels_of(column), column.to_physical().to_numpy()
    counts = np.bincount(codes[train], minlength=len(answers))
    place = np.argsort(np.argsort(-counts, kind="stable"))
    common = ((counts >= min_band) & (place < MOST_ANSWERS)) | (place == 0)
    band = np.cumsum(common) - 1
    pooled = counts[~common].sum() >= min_band
    band[~common] = common.sum() if pooled else band[counts.argmax()]
    question: Toml = {"name": name, "label": label, "kind": "choice", "choices": answers}
    if MISSING in answers:
        question["if_blank"] = MISSING
    codes_of = {
        one: [code for code, text in code_labels.items() if text == one and code not in answers] for one in answers
    }
    question["also"] = {answer: spelled for answer, spelled in codes_of.items() if spelled}
    caveat = None
    if (rare := ~common[codes]).any():
        fate = "share one band" if pooled else "are scored like the commonest answer"
        text = f'Answers to "{label}" that are too rare in the training cases to weigh, given in {{n}} of the cases, '
        caveat = "rare_answers", f"{text}{fate}.", rare
    shape, band_of = Shape(int(band.max()) + 1, ordered=False), dict(zip(answers, band.tolist(), strict=True))
    return ChoiceCandidate(name, label, shape, band[codes].astype(np.int16), (name,), (question,), caveat, band_of)
