"""Dividing a section's rows among sites, and running it at each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairweigh.notes import Note
from fairweigh.parallel import each_answer
from fairweigh.runner.feeds import Feed
from fairweigh.runner.plan import Plan, Step
from fairweigh.runner.steps import Skipped, run_at_site
from fairweigh.runner.store import Store, key_of
from fairweigh.studies.grouping import Grouping
from fairweigh.studies.result import Result


@dataclass(frozen=True)
class Division:
    """Each site's rows. `left_out` holds the rows that no statewide figure may include."""

    feed: Feed
    rows: dict[str, np.ndarray]
    too_small: tuple[str, ...]
    left_out: np.ndarray

    @classmethod
    def of(cls, feed: Feed, plan: Plan) -> "Division":
        """Where the small sites hold only a few cases between them, statewide minus the other sites would be theirs."""
        assert plan.settings.split
        column = feed.whole(plan.shared).groups(plan.settings.split)
        rows = {str(site): members for site, members in Grouping.of("site", column).members()}
        too_small = tuple(site for site, members in rows.items() if len(members) < fewest_rows(plan))
        theirs = np.concatenate([np.zeros(0, int), *(rows[site] for site in too_small)])
        is_exposed = len(theirs) < plan.min_cell and len(too_small) < len(rows)
        return cls(feed, rows, too_small, theirs if is_exposed else theirs[:0])

    @property
    def statewide_rows(self) -> np.ndarray | None:
        return np.delete(np.arange(self.feed.table.frame.height), self.left_out) if self.left_out.size else None

    def accounted(self, result: Result) -> Result:
        """A statewide result, with any rows that were kept from it entered in its account."""
        if not (lost := self.left_out.size):
            return result
        rows = result.tables["rows"]
        dropped = pl.DataFrame({"step": "At a site too small to report", "n": lost, "kind": "dropped"})
        rows = pl.concat([rows[:1].with_columns(pl.col("n") + lost), dropped, rows[1:]], how="diagonal_relaxed")
        text = (
            "The few cases at sites too small to report are left out of these figures, since subtracting the other "
            "sites would describe them."
        )
        return replace(result, tables={**result.tables, "rows": rows}, notes=(Note("small_sites", text), *result.notes))


def fewest_rows(plan: Plan) -> int:
    return max(plan.settings.min_site, plan.min_cell)


def run_sites(
    plan: Plan, divided: Sequence[tuple[Step, Division]], store: Store, jobs: int
) -> Iterator[tuple[str, Step, Result | Skipped, bool]]:
    """Each site's outcome for each step, and whether it was kept from an earlier run. Each is stored as it ends."""
    waiting = []
    for step, division in divided:
        step = replace(step, cases=None, model=None)
        for site, rows in division.rows.items():
            key = key_of(step, division.feed.digest, plan.settings.split, site, int(rows.sum()))
            if site in division.too_small:
                yield (
                    site,
                    step,
                    Skipped("too small", f"There are fewer than {fewest_rows(plan)} cases, too few to report."),
                    False,
                )
            elif result := store.find(key, step):
                yield site, step, result, True
            else:
                waiting.append((site, key, step, division.feed.open(step.options, rows)))
    waiting.sort(key=lambda task: -task[-1].height)  # With the largest first, no worker is left a long task at the end.
    tasks = [(step, source) for _, _, step, source in waiting]
    answers = each_answer(run_at_site, tasks, jobs=jobs, label="Analyzing sites", prefer="processes")
    for outcome, (site, key, step, _) in zip(answers, waiting, strict=True):
        if isinstance(outcome, Result):
            store.keep(key, step, outcome)
        yield site, step, outcome, False


def file_stems(sites: Iterable[str]) -> dict[str, str]:
    """A name for each site's files that is safe on any system, and its own even where case is ignored."""
    stems: dict[str, str] = {}
    taken = {"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}
    for site in sites:
        stem = plain = re.sub(r"\W+", "-", site)[:60].strip("-") or "site"
        copy = 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{plain}-{copy}"
        taken.add(stem.casefold())
        stems[site] = stem
    return stems
