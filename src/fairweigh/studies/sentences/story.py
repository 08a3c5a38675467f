"""The sentences report: its sections, figures and tables."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, rows_table, table, value
from fairweigh.report.words import Row
from fairweigh.studies.grouping import where
from fairweigh.studies.sentences.findings import findings, limits, methods, predicts, share
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.risk_tables import AVERAGE, FEWEST_TO_POOL
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables

MOST_DRAWN = 24
CASES, FLAGGED = value("n", words.count), value("flagged", words.count)


def tell(tables: Tables, options: SentencesOptions) -> Story:
    used = tables["rows"].filter(kind="used")["n"][0]
    body = [*_lengths(tables, options), *_risk(tables, options), *_groups(tables), *_checks(tables)]
    subtitle = "Which sentences stand out from like cases, and who receives them"
    subtitle += f", in {words.counted(used, 'case')}" if used else ""
    return Story(
        "Especially lengthy sentences",
        subtitle,
        findings(tables, options),
        body,
        limits(tables),
        methods(tables, options),
    )


_drawing = partial(drawing, "fairweigh.studies.sentences.figures")


def _lengths(tables: Tables, options: SentencesOptions) -> Iterator[Block]:
    target = words.level_name(options.alpha)
    band_name = "Guideline minimum" if "positions" in tables else "Expected sentence"
    test = where(tables["bands"], sample="test")
    yield Heading("Which sentences are flagged")
    yield Chart(
        "predicted",
        "Expected and actual sentences",
        "Average actual sentence, its middle 80% and the average threshold, against the expected sentence.",
        _drawing("predicted", tables["predicted"]),
        "Each mark is a group of test cases with about the same expected sentence.",
    )
    yield Chart(
        "bands",
        "Does a flag mean the same for short and long sentences?",
        f"The share of test cases over, and at or over, their threshold in each band, against a target of {target}.",
        _drawing("bands", test.filter(pl.col("band").is_not_null()), options.alpha, band_name),
        f"The target of {target} should lie between each pair of marks. They part where many sentences are exactly at "
        "the threshold, such as the top of a guideline range.",
    )
    columns = {
        f"{band_name} (months)": label("band", "All"),
        "Test cases": CASES,
        "Over the threshold": interval(share),
        "At or over it": interval(share, "reached", "reached_low", "reached_high"),
    }
    yield table("Test cases flagged, by band", test, columns, detail=True)
    if "positions" not in tables:
        return
    columns = {"Against the range": label("position"), "Cases": CASES, "Flagged": FLAGGED, "Share": interval(share)}
    caption = "A sentence within or below its range is flagged where like cases mostly get less still."
    yield table("Flags and the guideline range", where(tables["positions"], band=None), columns, caption=caption)
    banded = tables["positions"].filter(pl.col("band").is_not_null())
    yield Chart(
        "guidelines",
        "Where flagged and other sentences fall against the guideline range",
        "Shares of sentences below, within and above the range in each band, for flagged and unflagged cases.",
        _drawing("positions", banded),
        "All cases." + " Masked groups are left out of their bars." * banded["masked"].any(),
    )
    yield table("The same, in each band", banded, {f"{band_name} (months)": label("band"), **columns}, detail=True)


def _risk(tables: Tables, options: SentencesOptions) -> Iterator[Block]:
    groups, test = tables["risk_groups"], where(tables["auc"], sample="test")
    yield Heading("Who is at risk")
    if groups.height > 1:
        yield Chart(
            "risk_groups",
            "Especially lengthy sentences in each risk group",
            "The share of test cases flagged in each risk group, with intervals.",
            _drawing("risk_groups", groups),
            "Test cases. If irrelevant factors made no difference, the bars would be about level.",
        )
    columns = {"Risk group": label("risk_group"), "Test cases": CASES, "Average risk": value("predicted", share)}
    yield table("Risk groups", groups, {**columns, "Share flagged": interval(share)}, main=True)
    yield Chart(
        "roc",
        "How well irrelevant factors tell flagged from unflagged cases",
        "The test ROC curve, and the test AUC beside its shuffled baseline for each definition of a flag.",
        _drawing("roc", tables["roc"], test),
        "Test cases. An AUC of 0.5 is a coin toss.",
    )
    columns = {
        "Target share": label("alpha", style=words.level_name),
        "Flagged": value("share", share),
        "Training AUC": value("train"),
        "Test AUC": interval(),
        "Shuffled baseline": interval(words.number, "baseline", "baseline_low", "baseline_high"),
        "p": value("p", words.p_value),
    }
    both = test.with_columns(train=where(tables["auc"], sample="train")["estimate"])
    caption = "Every row uses the same fit of stage one. The p-value compares the test AUC with its baseline."
    yield table("The AUC under other definitions of a flag", both, columns, caption=caption)
    yield from _weights(tables, options)


def _in_words(row: Row) -> str | None:
    ratio = row["odds_ratio"]
    if ratio is None:
        return None
    change = f"{words.number(ratio, 1)} times the odds" if ratio >= 2 else None
    size = words.percent(abs(ratio - 1), 0 if abs(ratio - 1) >= 0.02 else 1)
    change = change or f"{size} {'higher' if ratio > 1 else 'lower'} odds"
    against = "the average" if row["reference"] == AVERAGE else f'"{row["reference"]}"'
    return change + (f" {'of' if ratio >= 2 else 'than'} {against}" if row["reference"] else "")


def _weights(tables: Tables, options: SentencesOptions) -> Iterator[Block]:
    chosen = tables["coefficients"].filter(pl.col("coefficient") != 0).sort("influence", "term", descending=True)
    if not chosen.height:
        return
    yield Heading("What the model weighs", 2)
    yield Text(
        f"The lasso gave weight to {chosen.height:,} of {tables['coefficients'].height:,} terms. Each compares a "
        "category with the commonest one of its factor, or with the average where there are many, while the other "
        "factors are held fixed."
        + " The model did no better than its baseline, so these weights may be noise."
        * (not predicts(tables, options))
    )
    strongest = chosen.filter(pl.col("group").ne_missing("(missing)")).head(12)
    yield Chart(
        "coefficients",
        "The terms that move the risk most",
        "Odds ratios of the most influential terms, in the model and fitted afresh to the test cases.",
        _drawing("odds", strongest),
        "The lasso shrinks its weights and gives no interval. The test cases are an independent check.",
    )
    columns = {"Term": label("label"), "In the model": Cell(_in_words, False), "Odds ratio in test cases": interval()}
    yield table("Those terms in words", strongest, columns)
    yield table(
        "Every term with a weight",
        chosen,
        {**columns, "Log odds": value("coefficient", partial(words.number, digits=3))},
        detail=True,
    )


def _groups(tables: Tables) -> Iterator[Block]:
    factors = tables["rates"].filter(pl.col("by").is_not_null()).partition_by("by", maintain_order=True)
    if not factors:
        return
    yield Heading("Rates by group")
    yield Text(
        "These count all cases, and take one factor at a time. The expected share is what a group would show if its "
        "members were flagged as often as like cases are."
    )
    columns = {"Cases": CASES, "Share flagged": interval(share), "Expected": value("expected", share)}
    columns["p"] = value("p", words.p_value)
    if few := [rows for rows in factors if rows.height < FEWEST_TO_POOL]:
        rows = pl.concat(few)
        drawn = rows.filter(~pl.col("masked") & (pl.col("group") != "(missing)")).head(2 * MOST_DRAWN)
        alt = "The share flagged in each group with its interval, beside the share expected from its mix of cases."
        if drawn.height:
            yield Chart("rates", "Share of sentences flagged", alt, _drawing("rates_by_factor", drawn))
        yield table("Rates by group", rows, {"Factor": label("label"), "Group": label("group"), **columns}, detail=True)
    for number, rows in enumerate((rows for rows in factors if rows.height >= FEWEST_TO_POOL), start=1):
        name, ranked = rows["label"][0], rows.sort("pooled", "group", descending=True, nulls_last=True)
        drawn = ranked.drop_nulls("pooled").select(
            "group", "expected", estimate="pooled", low="pooled_low", high="pooled_high"
        )
        caption = "Rates are pooled, so that a small group cannot top the list by chance alone."
        if drawn.height > MOST_DRAWN:
            caption += f" The {MOST_DRAWN // 2} highest and lowest of {drawn.height:,} are shown."
            drawn = pl.concat([drawn.head(MOST_DRAWN // 2), drawn.tail(MOST_DRAWN // 2)])
        if drawn.height:
            alt = "The pooled share flagged in each group with its interval, beside the share expected."
            drawing = _drawing("rates", drawn)
            yield Chart(f"rates_{number}", f"Share of sentences flagged: {name}", alt, drawing, caption)
        pooled = {"Pooled share": interval(share, "pooled", "pooled_low", "pooled_high")}
        yield table(f"Rates in full: {name}", ranked, {"Group": label("group"), **columns, **pooled}, detail=True)


def _checks(tables: Tables) -> Iterator[Block]:
    yield Heading("Data and checks")
    yield rows_table(tables["rows"])
    samples = {"train": "Training cases, out of fold", "test": "Test cases"}
    columns = {"Sample": label("sample", style=samples.__getitem__), "Cases": CASES, "R²": interval()}
    columns["Root mean squared error (months)"] = value("rmse", partial(words.number, digits=1))
    yield table("Fit of stage one", tables["fit"], columns, detail=True)
    columns = {"Relevant factor": label("label"), "Expected sentence": value("mean", words.percent)}
    columns["Spread"] = value("variance", words.percent)
    yield table(
        "Each factor's share of the trees' splits", where(tables["factors"], role="relevant"), columns, detail=True
    )
    yield Chart(
        "traces",
        "Did the trees settle?",
        "The average expected sentence and the average SD at each draw of each chain.",
        _drawing("traces", tables["traces"]),
        "Chains that have settled overlap and show no trend.",
    )
    quantities = {"mean": "Average expected sentence", "sd": "Average SD"}
    columns = {"Trace": label("quantity", style=quantities.__getitem__), "Geweke z": value("geweke")}
    columns |= {"R-hat": value("r_hat"), "Effective draws": value("ess", words.count)}
    yield table("Convergence", tables["diagnostics"], columns, detail=True)
