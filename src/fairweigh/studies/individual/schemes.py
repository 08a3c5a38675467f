"""The ways of putting cases into risk groups. Every cut is learned from the training rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING
from fairweigh.notes import Note
from fairweigh.report.words import listed
from fairweigh.stats.clusters import people_by_cell
from fairweigh.stats.cuts import cuts_by_k_means, cuts_by_size
from fairweigh.studies.grouping import Grouping, stacked
from fairweigh.studies.individual.records import Records

FEWEST_PEOPLE = 11  # In the training rows of a tool's category, for its rate to set a range of risks.


@dataclass(frozen=True)
class Scheme:
    """Risk groups, from lowest to highest, and each held-out case's place among the `labels`.

    The first `len(cuts) + 1` groups each stand for a range of risks. Any others, such as "(missing)", have none.
    """

    name: str
    labels: list[str]
    cuts: np.ndarray
    assigned: np.ndarray

    @property
    def ranges(self) -> int:
        return len(self.cuts) + 1


def make_schemes(records: Records, predicted: np.ndarray, groups: int) -> tuple[list[Scheme], list[Note]]:
    """Any tool's categories, groups of the same sizes (or else of equal size), and k-means clusters."""
    trained, later = predicted[records.train], predicted[records.holdout]

    def from_cuts(name: str, cuts: np.ndarray) -> Scheme:
        return Scheme(name, [str(place + 1) for place in range(len(cuts) + 1)], cuts, np.digitize(later, cuts))

    tool, sizes, notes = _tool(records) if records.category is not None else (None, np.ones(groups), [])
    sized = from_cuts("same_size" if tool else "equal_size", cuts_by_size(trained, sizes if tool else np.ones(groups)))
    return [*([tool] if tool else []), sized, from_cuts("clusters", cuts_by_k_means(trained, groups))], notes


def _tool(records: Records) -> tuple[Scheme | None, np.ndarray, list[Note]]:
    """Categories in the order of their training rates, with cuts midway between those rates, as in the paper."""
    assert records.category is not None
    tool = Grouping.of("category", records.category)
    labels, codes = [str(label) for label in tool.groups], tool.codes[records.train].astype(np.int64)
    sizes = np.bincount(codes, minlength=len(tool))
    rates = np.bincount(codes, records.events[records.train], len(tool)) / np.maximum(sizes, 1)
    enough = people_by_cell(codes, len(tool), records.person[records.train]) >= FEWEST_PEOPLE
    usable = enough & (np.array(labels) != MISSING)
    ranked, notes = np.flatnonzero(usable)[np.argsort(rates[usable], kind="stable")], []
    if len(ranked) < 2:
        text = f"Fewer than two of the tool's categories have {FEWEST_PEOPLE} people in the training period, so the "
        return None, sizes, [Note("no_categories", text + "categories are not analyzed.")]
    if not usable.all():
        names = listed(f'"{labels[place]}"' for place in np.flatnonzero(~usable))
        text = f"No range of risks is given to a category that is blank or rare in the training period: {names}."
        notes.append(Note("category_without_range", text))
    if all(labels[place].replace(".", "").isdigit() for place in ranked) and (np.diff(ranked) < 0).any():
        rising = ", ".join(labels[place] for place in ranked)
        text = f"The outcome's rate does not rise with the tool's categories. From lowest to highest they run {rising}"
        notes.append(Note("category_order", text + " in the training period, and the report lists them so."))
    order = np.concatenate([ranked, np.flatnonzero(~usable)])
    cuts, assigned = (rates[ranked][1:] + rates[ranked][:-1]) / 2, np.argsort(order)[tool.codes[records.holdout]]
    return Scheme("tool", [labels[place] for place in order], cuts, assigned), sizes[ranked], notes


def thresholds_table(schemes: list[Scheme]) -> pl.DataFrame:
    """The range of risks that each group stands for."""
    return stacked(
        {
            "grouping": scheme.name,
            "risk_group": scheme.labels[: scheme.ranges],
            "from": np.append(0.0, scheme.cuts),
            "below": np.append(scheme.cuts, 1.0),
        }
        for scheme in schemes
    )
