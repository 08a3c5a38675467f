"""Matching beside the paper's distance matrix and MatchIt, and the whole study at scale."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, FAIRWEIGH, SMOKE, child, compare, in_r, record, seconds

import fairweigh as fw
from fairweigh.data.simulate.programs import PREDICTORS, program_cases
from fairweigh.stats.matching import Space, match

FOLDER = tempfile.TemporaryDirectory()
WORK = Path(FOLDER.name)
REPEATS = 1 if SMOKE else 3


def arrays(participants, population):
    x, others = (
        frame.select(population.columns).to_numpy(order="c").astype(float) for frame in (participants, population)
    )
    return x, participants["reoffend"].to_numpy().astype(float), others


def by_tree(x, y, others, scale):
    return match(Space(others / scale), Space(x / scale)).borrowed(y).mean()


def by_distance_matrix(x, y, others):
    """Every squared distance at once, then the least in each column, as the paper does it."""
    length = np.linalg.norm(x, axis=0)
    x, others = x / length, others / length
    squared = np.outer((x**2).sum(axis=1), np.ones(len(others))) - 2 * x @ others.T
    squared = squared + np.outer(np.ones(len(x)), (others**2).sum(axis=1))
    return np.mean([y[np.argwhere(column == column.min())].mean() for column in squared.T])


def against_the_paper(participants, population):
    x, y, others = arrays(participants, population)
    part, found = others[::8], []
    theirs = seconds(lambda: found.append(by_distance_matrix(x, y, part)), 1) * len(others) / len(part)
    assert abs(by_tree(x, y, part, np.sqrt((x**2).mean(axis=0))) - found[0]) < 1e-12
    ours = seconds(lambda: by_tree(x, y, others, np.sqrt((x**2).mean(axis=0))), 5)
    name = "distance matrix (8 times an eighth of the population)"
    compare(f"Match {len(others):,} against {len(x):,}, the paper's files", ours, name, theirs, 100)


def against_matchit(participants, population, name):
    """MatchIt is given columns that are already scaled, so that both solve exactly the same problem."""
    x, y, others = arrays(participants, population)
    scale = x.std(axis=0)
    both = pl.DataFrame(np.vstack([x, others]) / scale).with_columns(
        y=np.append(y, np.zeros(len(others))), outside=(np.arange(len(x) + len(others)) >= len(x)).astype(int)
    )
    both.write_csv(WORK / "both.csv")
    theirs, rate = in_r(
        f'd <- read.csv("{WORK / "both.csv"}"); library(MatchIt); f <- reformulate(head(names(d), -2), "outside");'
        't <- system.time(m <- matchit(f, d, distance = "euclidean", replace = TRUE))[["elapsed"]];'
        'cat(t, format(weighted.mean(d$y, m$weights * (1 - d$outside)), digits = 15), "\\n")'
    )
    assert abs(by_tree(x, y, others, scale) - rate) < 1e-9
    ours = seconds(lambda: by_tree(x, y, others, x.std(axis=0)), 5)
    compare(f"Match {len(others):,} against {len(x):,}, {name}", ours, "MatchIt", theirs, 10)


def unstructured(donors, targets, columns):
    """Independent continuous predictors, the hardest case for a tree."""
    random = np.random.default_rng(0)
    participants = pl.DataFrame(random.normal(size=(donors, columns))).with_columns(
        reoffend=random.integers(0, 2, donors)
    )
    return participants, pl.DataFrame(random.normal(0.2, 1, (targets, columns)))


def command(participants, population, outcome, predictors, *flags):
    named = [part for column in predictors for part in ("--predictors", column)]
    return FAIRWEIGH, "program", participants, "--population", population, "--outcome", outcome, *named, *flags


def whole_study(participants, population):
    files = WORK / "study.csv", WORK / "population.csv"
    participants.write_csv(files[0])
    population.write_csv(files[1])
    options = {"population": population, "outcome": "reoffend", "predictors": population.columns}
    record(
        "Whole study on the paper's files, from frames",
        f"{seconds(lambda: fw.program(participants, **options), REPEATS):.3g} s",
    )
    words = command(*files, "reoffend", population.columns)
    record("The same, command line", "{:.3g} s, {:.0f} MB".format(*child(*words)))
    record(
        "The same, with the HTML report", "{:.3g} s, {:.0f} MB".format(*child(*words, "--out", WORK / "report.html"))
    )
    if not SMOKE:
        cold = child("env", f"NUMBA_CACHE_DIR={WORK / 'cold'}", *words)
        record("The same, first run, compiling", "{:.3g} s, {:.0f} MB".format(*cold))


def at_scale(participants, population, outcome, predictors, name):
    files = WORK / "many.parquet", WORK / "more.parquet"
    participants.write_parquet(files[0])
    population.write_parquet(files[1])
    took, peak = child(*command(*files, outcome, predictors, "--cases", WORK / "cases.parquet"))
    work = f"Whole study, {population.height:,} against {participants.height:,}, {name}, command line with --cases"
    record(work, f"{took:.3g} s, {peak:.0f} MB (under 2,000 MB {'met' if peak < 2_000 else 'MISSED'})")


def enlarged(frame, rows):
    """The paper's rows drawn again, with their times jittered so that they do not tie."""
    jitter = np.random.default_rng(0).lognormal(0, 0.05, rows)
    return frame.sample(rows, with_replacement=True, seed=0).with_columns(pl.col("^sentence_.*$") * pl.Series(jitter))


def main():
    participants, population = (
        pl.read_csv(DATA / name, infer_schema_length=None) for name in ("rec_study.csv", "rec_popn.csv")
    )
    if SMOKE:
        participants, population = participants.head(500), population.head(2_000)
    donors, targets = (500, 2_000) if SMOKE else (100_000, 1_000_000)
    against_the_paper(participants, population)
    against_matchit(participants, population, "the paper's files")
    against_matchit(*unstructured(donors // 40, targets // 125, 10), "10 simulated continuous predictors")
    whole_study(participants, population)
    large = enlarged(participants, donors), enlarged(population, targets)
    at_scale(*large, "reoffend", population.columns, "the paper's predictors")
    at_scale(*large, "reoffend", ["repeat_offender", "substance_use", "support", "education"], "every row tied")
    cases = program_cases(2 * targets)
    arms = cases.filter(joined=1).head(donors), cases.filter(joined=0).head(targets).drop("rearrested")
    at_scale(*arms, "rearrested", PREDICTORS, "simulated, with a category")


if __name__ == "__main__":
    main()
