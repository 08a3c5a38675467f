"""A row for each row read, with its weights and matches."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairweigh.errors import InputError
from fairweigh.stats.neighbors import Neighbors
from fairweigh.studies.program.evaluation import Evaluation
from fairweigh.studies.program.nearest import Matching
from fairweigh.studies.program.overlap import Alone, beyond_range
from fairweigh.studies.program.sample import CASE, JOINED, PERSON, ROW

MOST_PAIRS = 50_000_000
BATCH = 32_768


def cases(index: pl.DataFrame, evaluation: Evaluation, alone: list[Alone]) -> pl.DataFrame:
    """In input order, a population's rows after the participants'."""
    sample, matching = evaluation.sample, evaluation.matching
    used = pl.DataFrame(
        {
            CASE: sample.frame[CASE],
            "unmatched": sample.borrowers & ~matching.matched,
            "chance": sample.chance,
            "beyond_range": beyond_range(sample),
            **{
                f"weight_{method}": evaluation.weights.get(method, np.full(len(sample), np.nan))
                for method in ("nearest", "weighted", "entropy_balanced")
            },
            "times_matched": matching.uses(0).astype(np.int64),
            "matches": pl.Series(matching.of_targets([one.sizes for one in matching.matches]), nan_to_null=True).cast(
                pl.Int64
            ),
            "distance": matching.distance,
            "matched_outcome": matching.borrowed,
        }
    ).hstack(_links(matching))
    set_aside = pl.concat([pl.Series(dtype=pl.Int64), *(one.cases for one in alone)])
    status = (
        pl.when(pl.col(CASE).is_in(set_aside.implode()))
        .then(pl.lit("no counterpart"))
        .otherwise(pl.col("unmatched").replace_strict({True: "unmatched", False: "used"}, default="left out"))
    )
    table = index.join(used, on=CASE, how="left", maintain_order="left").with_columns(unmatched=status).drop(CASE)
    return table.rename({ROW: "row", JOINED: "joined", PERSON: "person", "unmatched": "status"}, strict=False)


def _links(matching: Matching) -> pl.DataFrame:
    """One match's row, and all the matches by profile: listing tied rows one by one could take billions of entries."""
    sample = matching.sample
    profile, pattern = np.full((2, len(sample)), np.nan)
    rows, profiles, patterns = sample.frame[ROW].to_numpy(), 0, 0
    lists: list[pl.DataFrame] = []
    for leg, matches in zip(sample.legs, matching.matches, strict=True):
        profile[leg.donors], pattern[~leg.donors] = matches.donors.of_row + profiles, matches.targets.of_row + patterns
        lists += _listed(matches.links, rows[leg.donors][matches.donors.first], profiles)
        profiles, patterns = profiles + len(matches.donors.first), patterns + len(matches.targets.first)
    own = pl.DataFrame({"profile": profile, "pattern": pattern}).fill_nan(None).cast(pl.Int64)
    found = pl.concat(lists).select(pl.all().gather(own["pattern"]))
    return found.select("match", own["profile"], "matched_profiles")


def _listed(links: Neighbors, rows: np.ndarray, first_profile: int) -> Iterator[pl.DataFrame]:
    """A row for each distinct target, made a batch at a time because text for every link at once is large."""
    starts = np.append(0, links.sizes.cumsum())
    for first in range(0, len(links.sizes), BATCH):
        sizes = links.sizes[first : first + BATCH]
        points = links.points[starts[first] : starts[first + len(sizes)]]
        batch = pl.DataFrame({"match": rows[points], "matched_profiles": points + first_profile})
        lists = (
            batch.with_columns(pl.col("matched_profiles").cast(pl.String))
            .group_by(pl.Series("target", np.repeat(np.arange(len(sizes)), sizes)).set_sorted(), maintain_order=True)
            .agg(pl.col("match").first(), "matched_profiles")
        )
        places = pl.Series(np.cumsum(sizes > 0) - 1).set(pl.Series(sizes == 0), None)
        yield lists.select("match", pl.col("matched_profiles").list.join(" ")).select(pl.all().gather(places))


def matched_pairs(cases: pl.DataFrame) -> pl.DataFrame:
    """Every matched pair in a program result's `cases`, ties included.

    Returns
    -------
    polars.DataFrame
        A person's `row` and whether they `joined`, the `match`'s row in the other group, and that match's `share`.
    """
    if (pairs := int(cases["matches"].sum())) > MOST_PAIRS:
        raise InputError(
            f"Ties make {pairs:,} pairs, past the limit of {MOST_PAIRS:,}. Use the weights, or join matched_profiles "
            "to profile for the people whom you need."
        )
    profiles = pl.col("matched_profiles").str.split(" ").cast(pl.List(pl.Int64)).alias("profile")
    wanted = cases.drop_nulls("match").select("row", "joined", profiles, share=1 / pl.col("matches")).explode("profile")
    donors = cases.select("profile", match="row")
    return wanted.join(donors, on="profile").select("row", "joined", "match", "share").sort("joined", "row", "match")
