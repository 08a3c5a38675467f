"""The sentences report's findings, limits and methods, in words computed from the masked tables."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Finding
from fairweigh.report.words import Row
from fairweigh.studies.grouping import where
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.study import Tables

share = partial(words.percent, digits=1)
OMITTED = (
    "A relevant factor that the data omit can look like disparity. If one group more often cooperates with the "
    "prosecution, faces a mandatory minimum or takes a fast-track plea, and the data do not record it, that group's "
    "sentences will look unusually short or long."
)


def _first(rows: pl.DataFrame, column: str = "estimate") -> Row | None:
    known = rows.filter(pl.col(column).is_not_null())
    return known.row(0, named=True) if known.height else None


def findings(tables: Tables, options: SentencesOptions) -> list[Finding]:
    found = [*_flags(tables, options), *_fit(tables), *_risk(tables, options), *_who(tables, options)]
    return found or [Finding("What was found?", "There are too few cases to publish any figure.")]


def _flags(tables: Tables, options: SentencesOptions) -> Iterator[Finding]:
    everyone, test = (_first(where(tables["bands"], sample=sample, band=None)) for sample in (None, "test"))
    if not everyone:
        return
    usual = words.level_name(1 - options.alpha)
    meaning = f"longer than {usual} of like cases, those with the same or similar legally relevant factors"
    if options.rule == "normal":
        meaning = f"past the {usual} point of a normal curve fitted to the legally relevant factors"
    text = (
        f"{words.count(everyone['flagged'])} of {words.count(everyone['n'])} sentences ({share(everyone['estimate'])}) "
        f"are flagged as especially lengthy: {meaning}."
    )
    if test:
        text += f" Among the cases held out for testing, {share(test['estimate'])} are over their threshold"
        tied = f" and {share(test['reached'])} are at or over it. A sentence exactly at the threshold is not flagged."
        text += tied if test["reached"] > test["estimate"] else "."
    placed = where(tables["positions"], band=None) if "positions" in tables else None
    if placed is not None and everyone["flagged"] and (above := _first(where(placed, position="Above"))):
        over = words.percent(above["flagged"] / everyone["flagged"])
        text += f" Of the flagged sentences, {over} are above their guideline range."
    text += (
        f" The rule aims to flag about {words.level_name(options.alpha)} however fair sentencing is, so this "
        "share does not show how many are excessive."
    )
    yield Finding("Which sentences are especially lengthy?", text)


def _fit(tables: Tables) -> Iterator[Finding]:
    if fit := _first(where(tables["fit"], sample="test")):
        explained = words.percent(fit["estimate"]) if fit["estimate"] > 0 else "none"
        yield Finding(
            "How much do the relevant factors explain?",
            f"They account for {explained} of the variation in sentences among {words.count(fit['n'])} test cases "
            f"(R² {words.number(fit['estimate'])}, interval {words.span(fit)}). The rest is not all disparity: it "
            "includes every relevant fact that the data omit.",
        )


def predicts(tables: Tables, options: SentencesOptions) -> bool:
    """Whether the test AUC is higher than shuffled flags can explain."""
    area = _first(where(tables["auc"], alpha=options.alpha, sample="test"), "p")
    return area is not None and area["p"] <= 1 - options.level


def _weightiest(tables: Tables) -> str:
    """Lest a "yes" be read as a finding about every factor, or about race alone."""
    weights = (
        tables["coefficients"].filter(pl.col("influence") > 0).group_by("by").agg(pl.col("influence").pow(2).sum())
    )
    terms = weights.sort("influence", "by", descending=True)["by"].head(3)
    labels = dict(tables["factors"].select("factor", "label").rows())
    names = [f'"{labels[term]}"' for term in terms]
    return f" The model leans most on {words.listed(names)}." if names else ""


def _risk(tables: Tables, options: SentencesOptions) -> Iterator[Finding]:
    area = _first(where(tables["auc"], alpha=options.alpha, sample="test"), "p")
    if not area:
        return
    question = "Do legally irrelevant factors predict who gets one?"
    baseline = words.number(area["baseline"])
    if tables["risk_groups"].height == 1:
        text = "Not in these data. No factor helped, so everyone has the same risk"
        yield Finding(question, f"{text} (AUC {words.number(area['estimate'])}, shuffled baseline {baseline}).")
        return
    text = (
        f"Given one flagged and one unflagged test case, a model of those factors alone ranks the flagged one higher "
        f"{words.percent(area['estimate'])} of the time "
        f"(AUC {words.number(area['estimate'])}, interval {words.span(area)})."
    )
    low, high = (tables["risk_groups"].row(place, named=True) for place in (0, -1))
    if predicts(tables, options) and low["estimate"] is not None and high["estimate"] is not None:
        text += f" In its highest risk group {share(high['estimate'])} are flagged,"
        text += f" and in its lowest {share(low['estimate'])}."
    if predicts(tables, options):
        text += f"{_weightiest(tables)} Risk here is that of receiving a long sentence, not of reoffending."
    yield Finding(question, f"{'Yes' if predicts(tables, options) else 'Not that these data can show'}. {text}")
    shuffled = (
        f"With the flags shuffled among like cases, which keeps any error that their thresholds share and removes "
        f"everything else, the AUC is {baseline} (range {words.span(area, low='baseline_low', high='baseline_high')})."
    )
    if predicts(tables, options):
        text = f"Probably not. {shuffled} The actual AUC is clearly higher."
    else:
        text = f"They could, and so could chance. {shuffled} The actual AUC is not clearly higher."
    yield Finding("Could errors in the thresholds alone produce that result?", f"{text} {OMITTED}")


def _who(tables: Tables, options: SentencesOptions) -> Iterator[Finding]:
    rates = tables["rates"].filter(pl.col("p").is_not_null() & (pl.col("group") != "(missing)"))
    if not rates.height:
        return
    # Each factor's p-values already allow for its number of groups; this allows for the number of factors.
    clear = (pl.col("p") <= (1 - options.level) / rates["by"].n_unique()) & (pl.col("estimate") > pl.col("expected"))
    tops = (
        rates.filter(clear).sort("low", "by", "group", descending=True).unique("by", keep="first", maintain_order=True)
    )
    told = [
        f'{row["label"]} "{row["group"]}" ({share(row["estimate"])} flagged, {share(row["expected"])} expected)'
        for row in tops.head(6).iter_rows(named=True)
    ]
    text = "No group is flagged clearly more often than its mix of cases would lead one to expect."
    if told:
        text = (
            "These groups are flagged more often than their mix of cases would lead one to expect: "
            f"{'; '.join(told)}. Only the clearest group of a factor is named. Each factor is taken alone, so "
            "the groups overlap, and one gap may reflect another."
        )
    yield Finding("Who is flagged most often?", text)


def limits(tables: Tables) -> list[str]:
    found = [
        OMITTED,
        "A flag says that a sentence is unusual, not that it is unlawful or unjust. It measures against current "
        "practice, so a severity that all like cases share is never flagged.",
        "The relevant factors are taken as recorded. Disparity in arrests, charges or plea bargains that shaped the "
        "guideline range or the criminal history does not show here.",
        "A factor that predicts a flag need not cause it. A judge's or district's rate may reflect the cases and the "
        "plea agreements that reach it.",
        "Intervals treat the flags as known and the cases as independent. They are somewhat too narrow where "
        "codefendants are sentenced together.",
    ]
    if tables["setup"]["federal"].any():
        found.append(
            "Calling a factor irrelevant is a judgment. The federal preset follows Meyer and others in counting a "
            "plea, a trial and custody before sentencing as irrelevant, which a reader may dispute."
        )
    return found


def methods(tables: Tables, options: SentencesOptions) -> list[str]:
    named = {role: words.listed(where(tables["factors"], role=role)["label"]) for role in ("relevant", "irrelevant")}
    strata = words.counted(tables["setup"]["strata"][0], "stratum", "strata")
    threshold = (
        f"The training cases are divided by their relevant factors into {strata} of like cases. A case's threshold is "
        f"the {words.level_name(1 - options.alpha)} point of its stratum's sentences, adjusted for its own expected "
        "sentence and spread. It is never below a statutory minimum that the study was given, nor below the median "
        "of five or more identical cases."
    )
    if options.rule == "normal":
        threshold = "A case's threshold is its expected sentence plus a normal quantile times its standard deviation."
    federal = " The Sentencing Commission's codes were applied: a fine or probation is 0 months, and life is the cap."
    return [
        "The study has the two stages of Meyer and others, Flipping the Script on Criminal Justice Risk Assessment. "
        f"A random {words.level_name(options.test_share)} of the cases was held out for testing."
        + federal
        * tables["setup"]["federal"][0],
        f"Stage one uses only the relevant factors: {named['relevant']}. Heteroscedastic Bayesian additive regression "
        "trees (Pratola, Chipman, George and McCulloch, 2017) give each case an expected sentence and a spread. No "
        f"case is judged by trees that were fitted to it. {threshold}",
        f"Stage two uses only the irrelevant factors: {named['irrelevant']}. It is a lasso logistic regression, with "
        f"the penalty that has the best AUC over {options.folds} folds of the training cases. The baseline is the "
        "same model's test AUC over 999 shuffles of the flags among like cases.",
        f"Intervals are at {words.level_name(options.level)}: Wilson's for shares and DeLong's for the AUC. Where a "
        "factor has eight or more groups, their rates are also pooled with a beta-binomial model, which pulls small "
        "groups toward the rest. P-values of groups are adjusted by Holm's method within each factor.",
    ]
