"""Recorded scores against the instrument's: which differ, by how much, and which one answer would explain it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairweigh.data.source import Source
from fairweigh.errors import InputError, nearest, some
from fairweigh.instruments import Plan, ScalePlan
from fairweigh.instruments.bounds import DECIMALS
from fairweigh.instruments.cells import plain
from fairweigh.instruments.scoring import Patterns, scale_bounds, with_answer

SAME, DIFFERS = "same", "differs"
STATUSES = (SAME, DIFFERS, "within the range that blanks leave", "not recorded", "not scored")
UNEXPLAINED = "No single answer"

_MOST_DIFFERENCES = 10

Change = tuple[int, int]  # A question, and the cell that its answer would have to be in.


@dataclass(frozen=True)
class Target:
    """A result that an agency may have recorded: a scale's `score`, its `raw` total, or its category's `level`."""

    name: str
    scale: ScalePlan
    part: str

    @classmethod
    def named(cls, plan: Plan, name: str) -> "Target":
        targets: dict[str, Target] = {}
        for scale in plan.scales:
            parts = {scale.raw_column: "raw", scale.name: "score", scale.category_column: "level"}
            targets |= {column: cls(column, scale, part) for column, part in parts.items() if column}
        if name not in targets:
            raise InputError(
                f'{plan.instrument.name} gives no "{name}". {nearest(name, list(targets))}', option="recorded"
            )
        return targets[name]

    @property
    def title(self) -> str:
        ending = {"level": ", category", "raw": ", raw total", "score": ""}[self.part]
        return self.scale.scale.title + ending

    def bounds(self, plan: Plan, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return getattr(scale_bounds(plan, self.scale, codes), self.part)

    def read(self, source: Source, column: str) -> np.ndarray:
        """The recorded values, with NaN for a blank. A category is its place among the categories."""
        if self.part == "level":
            text, names = source.text(column).str.to_lowercase(), self.scale.categories
            places = {name.lower(): float(place) for place, name in enumerate(names)}
            recorded = text.replace_strict(places, default=None, return_dtype=pl.Float64)
            if (unfit := recorded.is_null() & text.is_not_null()).any():
                fix = "Rename them with --value-labels, or treat a value as unknown with --missing."
                source.refuse(column, unfit, f"must hold the categories {some(names, most=12, quote=True)}", fix)
        elif self.part == "score" and self.scale.range == (0, 1) and self.scale.whole:
            recorded = source.predictor(column)  # A flag may be recorded as yes and no.
            recorded = recorded if recorded.dtype.is_numeric() else source.numbers(column)
        else:
            recorded = source.numbers(column)
        return recorded.round(DECIMALS).to_numpy()


@dataclass(frozen=True)
class Audit:
    """`cases` has a row per person. The other frames are parts of the tables of the same names."""

    cases: pl.DataFrame
    audit: pl.DataFrame
    differences: pl.DataFrame
    explanations: pl.DataFrame


@dataclass(frozen=True)
class Explanation:
    """Changes, any one of which would explain the same `rows`."""

    changes: list[Change]
    rows: np.ndarray


def audit(plan: Plan, patterns: Patterns, target: Target, source: Source, column: str, asked: dict[str, str]) -> Audit:
    """`asked` gives the column of each question that has just one."""
    recorded = target.read(source, column)
    low, high = (bound.take(patterns.index) for bound in target.bounds(plan, patterns.codes))
    checked = np.isfinite(low) & ~np.isnan(recorded)
    gap = np.round(np.where(checked, recorded - np.clip(recorded, low, high), np.nan), DECIMALS)
    status = np.select([~np.isfinite(low), ~checked, gap != 0, low < high], [4, 3, 1, 2], 0)
    differing = np.flatnonzero(status == 1)

    values, value = np.unique(recorded[differing], return_inverse=True)
    pairs, pair, counts = np.unique(
        patterns.index[differing].astype(np.int64) * len(values) + value, return_inverse=True, return_counts=True
    )
    codes, wanted = patterns.codes[pairs // max(len(values), 1)], values[pairs % max(len(values), 1)]
    changes, fits = _changes_that_fit(plan, target, codes, wanted)
    explanations = _fewest_explanations(changes, fits, counts)
    chosen = np.full(len(pairs), len(explanations))
    at_edge = np.zeros(len(differing), bool)
    edges = []
    for number, explanation in enumerate(explanations):
        chosen[explanation.rows] = number
        people = np.flatnonzero(explanation.rows[pair])
        at_edge[people], edge = _at_edge(plan, explanation, source, asked, differing[people])
        edges.append(edge)
    names = pl.Series([*(_worded(plan, explanation.changes) for explanation in explanations), UNEXPLAINED])

    def for_differing(found: pl.Series) -> pl.Series:
        index = pl.repeat(None, len(status), dtype=pl.Int64, eager=True).scatter(differing, np.arange(len(differing)))
        return found.gather(index)

    statuses = pl.Series(STATUSES, dtype=pl.Enum(STATUSES))
    columns = {
        "recorded": source.text(column) if target.part == "level" else pl.Series(recorded, nan_to_null=True),
        "audit": statuses.gather(status),
        "difference": pl.Series(np.where(status <= 1, gap, np.nan), nan_to_null=True),
        "explanation": for_differing(names[chosen[pair]]),
        "could_be": for_differing(_all_questions(plan, changes, fits)[pair]),
        "at_edge": for_differing(pl.Series(at_edge)),
    }
    keys = {"result": pl.lit(target.name), "label": pl.lit(target.title)}
    tallies = pl.DataFrame({"status": STATUSES, "n": np.bincount(status, minlength=len(STATUSES))})
    reasons = pl.DataFrame(
        {
            "explanation": names,
            "n": np.bincount(chosen[pair], minlength=len(names)),
            "mostly_at": pl.Series([*edges, None], dtype=pl.String),
        }
    )
    return Audit(
        cases=pl.DataFrame({f"{target.name}_{name}": values for name, values in columns.items()}),
        audit=tallies.select(**keys, status="status", n="n"),
        differences=_differences(gap[differing]).select(**keys, status=pl.lit(DIFFERS), difference="difference", n="n"),
        explanations=reasons.filter(pl.col("n") > 0).select(
            **keys, status=pl.lit(DIFFERS), explanation="explanation", n="n", mostly_at="mostly_at"
        ),
    )


def _changes_that_fit(
    plan: Plan, target: Target, codes: np.ndarray, wanted: np.ndarray
) -> tuple[list[Change], np.ndarray]:
    """Every change of one answer, and for which rows it would give the recorded value."""
    scale = target.scale
    read = {q for item in scale.items.values() for q in item.questions} | set(scale.variants[0].given)
    changes = [(q, cell) for q in sorted(read) for cell in range(plan.questions.sizes[q])]
    fits = np.zeros((len(changes), len(codes)), bool)
    for number, change in enumerate(changes):
        low, high = target.bounds(plan, with_answer(codes, *change))
        fits[number] = (low <= wanted) & (wanted <= high)
    return changes, fits


def _fewest_explanations(changes: list[Change], fits: np.ndarray, counts: np.ndarray) -> list[Explanation]:
    """Several changes may fit a row. The one that fits the most rows goes first, as a systematic slip would."""
    found: list[Explanation] = []
    while fits.any():
        best = fits[np.argmax([counts[row].sum() for row in fits])]
        found.append(Explanation([changes[i] for i in np.flatnonzero((fits == best).all(axis=1))], best))
        fits = fits & ~best
    return found


def _worded(plan: Plan, changes: list[Change]) -> str:
    parts = []
    for q in dict.fromkeys(q for q, _ in changes):
        cells = plan.questions.cells[q]
        parts.append(f'{cells.question.title} taken as "{cells.describe([c for other, c in changes if other == q])}"')
    return ", or ".join(parts)


def _all_questions(plan: Plan, changes: list[Change], fits: np.ndarray) -> pl.Series:
    """For each row, every question whose answer could explain it."""
    asked = np.array([q for q, _ in changes])
    names = [
        pl.when(pl.Series(fits[asked == q].any(axis=0))).then(pl.lit(plan.questions.names[q])) for q in np.unique(asked)
    ]
    empty = pl.repeat(None, fits.shape[1], dtype=pl.String)
    return pl.select(pl.concat_str(empty, *names, separator=", ", ignore_nulls=True).replace("", None)).to_series()


def _at_edge(
    plan: Plan, explanation: Explanation, source: Source, asked: dict[str, str], rows: np.ndarray
) -> tuple[np.ndarray, str | None]:
    """Which people's numbers are one step from the explaining band, and that number if most of them have it.

    A crowd at an edge points to a different reading of the question, such as age on another date.
    """
    for q in dict.fromkeys(q for q, _ in explanation.changes):
        cells = plan.questions.cells[q]
        if cells.question.kind == "whole" and cells.question.name in asked:
            inside = [cell for other, cell in explanation.changes if other == q]
            raw = source.raw(asked[cells.question.name]).gather(rows)
            numbers = raw.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
            for edge in (cells.edges[max(inside) + 1], cells.edges[min(inside)] - 1):
                own = int(cells.locate(np.array(edge)))
                wide = 0 <= own < cells.size and cells.edges[own + 1] - cells.edges[own] > 2
                if wide and np.mean(numbers == edge) > 0.5:
                    return numbers == edge, f"the answer is exactly {plain(edge)}"
    return np.zeros(len(rows), bool), None


def _differences(gaps: np.ndarray) -> pl.DataFrame:
    """How many rows differ by each amount. Past the commonest few, amounts are only told apart by their sign."""
    sizes, counts = np.unique(gaps, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_DIFFERENCES]
    labels = [
        f"{plain(abs(size)) if place in common else 'Otherwise'} {'higher' if size > 0 else 'lower'}"
        for place, size in enumerate(sizes)
    ]
    table = pl.DataFrame({"difference": pl.Series(labels, dtype=pl.String), "n": counts})
    return table.group_by("difference", maintain_order=True).sum()
