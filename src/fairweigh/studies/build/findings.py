"""The report's first page: a reader's questions, answered from the masked tables."""

from collections.abc import Iterator, Mapping

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Finding
from fairweigh.report.words import Row
from fairweigh.stats.roc import auc_wording
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.grouping import overall, where

Tables = Mapping[str, pl.DataFrame]
CLOSE = 0.02  # Of AUC: the first page names the most even option that costs no more.
STEADY = 0.8  # An item chosen in this share of refits is called steady.


def held_out(options: BuildOptions) -> str:
    """The sample on which the finished scale is judged."""
    return "test" if options.confirm else "validation"


def shown(tables: Tables, name: str) -> bool:
    """Whether a table exists, and is not masked."""
    return name in tables and not tables[name]["masked"].any()


def three(value: float) -> str:
    return words.number(value, 3)


def findings(tables: Tables, options: BuildOptions) -> Iterator[Finding]:
    judged = where(tables["performance"], sample=held_out(options), metric="auc")
    aucs = {row["model"]: row for row in judged.iter_rows(named=True) if row["estimate"] is not None}
    if aucs:
        yield Finding("Does the new scale predict?", _predicts(aucs["points"], options))
    yield Finding("What is on it?", _contents(tables, options))
    if "old" in aucs:
        yield Finding("Is it better than the old tool?", _against_old(aucs, tables))
    if shown(tables, "revision"):
        yield Finding("Which of the old items matter?", _old_items(tables["revision"]))
    if aucs:
        yield Finding("What does its simplicity cost?", _simplicity(aucs))
    if shown(tables, "frontier"):
        yield Finding("Could its errors fall more evenly across groups?", _evenness(tables["frontier"]))


def _predicts(row: Row, options: BuildOptions) -> str:
    cases = f"{row['n']:,} {held_out(options)} cases"
    cases += " that played no part in building it" if options.confirm else ", which helped to choose it"
    figure = f"AUC {words.number(row['estimate'])}, {words.level_name(options.level)} interval {words.span(row)}"
    if row["estimate"] < 1 and (row["low"] is None or row["low"] <= 0.5):
        return (
            f"It was not shown to, and should not be used. On {cases}, it could not be told from a coin toss "
            f"({figure})."
        )
    return (
        f"Yes, better than chance. On {cases}, a case with the outcome ({options.outcome_name}) outscored one without "
        f"it {words.percent(row['estimate'])} of the time, counting ties as half ({figure}). A coin toss gives 50%. "
        f'The field calls this "{auc_wording(row["estimate"])}".'
    )


def _contents(tables: Tables, options: BuildOptions) -> str:
    scale, labels = tables["scale"].row(0, named=True), tables["items"]["label"].unique(maintain_order=True)
    text = (
        f"{words.counted(scale['items'], 'item')}, for 0 to {words.counted(scale['highest'], 'point')}: "
        f"{'; '.join(labels)}."
    )
    rates = where(tables["categories"], sample=held_out(options))["estimate"]
    if scale["categories"] > 1:
        text += f" Its scores fall into {scale['categories']} categories"
        detail = (
            f", whose rates in the {held_out(options)} sample were "
            f"{words.listed(map(words.percent, rates.drop_nulls()))}"
        )
        text += "." if rates.has_nulls() else f"{detail}."
    for row in tables["proxies"].filter("close", "on_scale").iter_rows(named=True):
        text += (
            f' "{row["label"]}" is a close stand-in for {options.label(row["by"])}, so its points '
            "fall unevenly across those groups."
        )
    if "stability" in tables:
        unsteady = tables["stability"].filter("on_scale", pl.col("estimate") < STEADY)["label"]
        often = f"{words.percent(STEADY)} of refits to other cases"
        if len(unsteady):
            text += f" Chosen in fewer than {often}, and so partly a matter of luck: {'; '.join(unsteady)}."
        elif not tables["stability"].filter("on_scale")["forced"].all():
            text += f" Each item was chosen again in at least {often}."
    return text


def _compared(row: Row, name: str) -> str:
    """A rival's AUC against the scale's, claiming a difference only where the paired interval shows one."""
    opening = f"{name} had an AUC of {three(row['estimate'])}"
    if row["change_low"] is None or row["change_low"] == row["change_high"] == 0:
        return f"{opening}."
    if row["change_low"] > 0 or row["change_high"] < 0:
        low, high = sorted((abs(row["change_low"]), abs(row["change_high"])))
        side = "higher" if row["change"] > 0 else "lower"
        return f"{opening}, which is {side} by {three(abs(row['change']))} ({three(low)} to {three(high)})."
    reach = f"from {three(-row['change_low'])} lower to {three(row['change_high'])} higher"
    return f"{opening}, with no clear difference: it could be anywhere {reach}."


def _against_old(aucs: Mapping[str, Row], tables: Tables) -> str:
    old = aucs["old"]
    low, high = old["change_low"] or 0, old["change_high"] or 0
    verdict = (
        "It is more accurate."
        if high < 0
        else "It is less accurate."
        if low > 0
        else "Neither is clearly more accurate."
    )
    text = f"{verdict} Against the new scale's {three(aucs['points']['estimate'])}, {_compared(old, 'the old tool')}"
    if "shifts" in tables:
        shares = dict(overall(tables["shifts"]).select("move", "estimate").rows())
        ways = (("down", "lower"), ("up", "higher"))
        moved = [
            f"{words.percent(shares[way])} of cases move to a {to} category"
            for way, to in ways
            if shares[way] is not None
        ]
        if moved:
            text += f" Under the new scale {words.listed(moved)}, in part because of where the lines are drawn."
    return text


def _simplicity(aucs: Mapping[str, Row]) -> str:
    return " ".join(
        [
            f"The scale's AUC was {three(aucs['points']['estimate'])}.",
            _compared(aucs["logistic"], "A logistic regression, with every candidate item and no rounding,"),
            _compared(aucs["boosting"], "Gradient boosting, which no one could work out by hand,"),
        ]
    )


def _gap(option: Row) -> str:
    return words.counted(round(100 * option["gap"]), "percentage point")


def _evenness(frontier: pl.DataFrame) -> str:
    chosen = frontier.filter("chosen").row(0, named=True)
    close = frontier.filter(pl.col("estimate") >= chosen["estimate"] - CLOSE)
    narrowest = close.sort("gap", "estimate", descending=[False, True]).row(0, named=True)
    text = (
        f"With {words.percent(chosen['flagged'])} of validation cases flagged, the widest gap between two groups' "
        f"error rates is {_gap(chosen)} (it could be {100 * chosen['gap_low']:.0f} to "
        f"{100 * chosen['gap_high']:.0f}) under the adopted scale, option {chosen['option']}. A small gap does not "
        "show that a score means the same risk for every group."
    )
    among = f"Among the options that give up no more than {CLOSE} of AUC,"
    if narrowest["gap"] >= chosen["gap"] - 0.01:
        return f"{text} {among} none narrows it by even a point."
    return (
        f"{text} {among} the narrowest gap is {_gap(narrowest)}, under option {narrowest['option']} "
        f"(AUC {three(narrowest['estimate'])} against {three(chosen['estimate'])}). The best of many options tends to "
        "look better than it is. Which trade to make is a question of policy."
    )


def _old_items(revision: pl.DataFrame) -> str:
    drops = where(revision, rule="same_share", kind="drop")

    def named(rows: pl.DataFrame) -> str:
        return "; ".join(rows["variant"].str.strip_prefix("Without: "))

    useful, widening = (
        named(drops.filter(pl.col("change_high") < 0)),
        named(drops.filter(pl.col("gap_change_high") < 0)),
    )
    text = (
        f"Dropping any one of these clearly lowers accuracy: {useful}."
        if useful
        else "No one item clearly lowers accuracy if dropped."
    )
    if drops["gap"].count():
        narrows = "clearly narrows the widest gap between groups' error rates"
        text += (
            f" Dropping any one of these {narrows}: {widening}."
            if widening
            else f" There is no item whose removal {narrows}."
        )
    return f"{text} Items that overlap can each look idle while mattering together."
