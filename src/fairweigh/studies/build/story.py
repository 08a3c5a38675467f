"""The report of `build`."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Heading, Text, drawing
from fairweigh.report.tables import Cell, interval, label, rows_table, side_by_side, table, value
from fairweigh.report.words import Row
from fairweigh.studies.build.categories import OLD_CATEGORY
from fairweigh.studies.build.confirmation import validation_section, validation_story
from fairweigh.studies.build.findings import Tables, findings, held_out, shown, three
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.build.proxies import CLOSE_PROXY, NEAR_COPY
from fairweigh.studies.grouping import where
from fairweigh.studies.story import Story

MODELS = {
    "points": "The new scale",
    "old": "The old tool",
    "logistic_items": "Logistic regression, the scale's items",
    "logistic": "Logistic regression, all candidates",
    "boosting": "Gradient boosting",
    "search": "Points by search",
    "rounded": "Rounded logistic regression",
    "burgess": "One point each (Burgess)",
}
SAMPLES = {"train": "Training", "validation": "Validation", "test": "Test"}
RULES = {"same_share": "the same share flagged", "own_threshold": "each one's own threshold"}
METHODS = {
    "search": "A search chose items, bands and whole points together, for the least log loss plus a penalty for size.",
    "rounded": "Forward selection chose items and bands, and a logistic regression's weights were rounded to points.",
    "burgess": "Each item gives one point. A search chose the items and where each is cut.",
    "keep": "The old instrument's points were kept, less any items excluded and with any included.",
}
LIMITS = (
    "The scale predicts an outcome as it was recorded, and records reflect policing and court practice as well as "
    "conduct. Where only released people have outcomes, it has not been tested on those who were held.",
    "Points describe an association, not a cause, and a category's rate describes a group, not a person.",
    (
        "The test sample comes from the same source as the rest. The scale needs validating again in another place or "
        "time."
    ),
    "The test is fair only once. If options were changed after a look at its results, they flatter the scale.",
    "Leaving a group column off the scale does not make the scale blind to the group, or its errors equal.",
)


def tell(tables: Tables, options: BuildOptions) -> Story:
    sections = (_scale, _simplicity, _revision, _frontier, _shifts, _samples)
    body = [block for section in sections for block in section(tables, options)]
    methods = _methods(tables["scale"].row(0, named=True), options)
    if options.confirm:
        validation = validation_story(tables, options)
        body += validation_section(validation)
        methods += [f"Test sample: {text}" if not place else text for place, text in enumerate(validation.methods)]
    title = f"A {'new' if options.instrument is None else 'revised'} point scale for {options.outcome_name}"
    subtitle = "Built, compared and tested on separate cases" if options.confirm else "A draft, not yet tested"
    return Story(title, subtitle, list(findings(tables, options)), body, LIMITS, methods)


_drawing = partial(drawing, "fairweigh.studies.build.figures")


def _signed(change: float) -> str:
    return f"{change:+z.3f}".replace("-", "−")


def _change(style: words.Style, of: str = "") -> Cell:
    cell = interval(style, f"{of}change", f"{of}change_low", f"{of}change_high")
    return Cell(lambda row: "none" if row[f"{of}change_low"] == row[f"{of}change_high"] == 0 else cell.text(row))


def _points(row: Row) -> str:
    return str(row["from"]) if row["from"] == row["to"] else f"{row['from']} to {row['to']}"


def _once(frame: pl.DataFrame, column: str, within: str | None = None) -> pl.DataFrame:
    """Blank a label where it repeats the row above."""
    repeats = pl.col(within or column).eq_missing(pl.col(within or column).shift()) & (pl.int_range(pl.len()) > 0)
    return frame.with_columns(pl.when(repeats).then(pl.lit("")).otherwise(column).alias(column))


def _scale(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    yield Heading("The scale")
    columns = {"Item": label("label"), "Answer": label("answer"), "Points": value("points", words.plain)}
    yield table("Items and points", _once(tables["items"], "label", "item"), columns, main=True)
    if tables["scale"]["categories"].item() > 1:
        parts = {
            SAMPLES[name]: rows for (name,), rows in tables["categories"].partition_by("sample", as_dict=True).items()
        }
        held = parts[SAMPLES[held_out(options)]]
        names = [f"{row['category']} ({_points(row)})" for row in held.iter_rows(named=True)]
        alt = f"The rate of {options.outcome_name} in each category, with intervals. The next table has the figures."
        yield Chart(
            "categories",
            "Outcome rate by category",
            alt,
            _drawing("category_rates", parts, names, options.outcome_name),
        )
        columns = {"Category": label("category"), "Points": Cell(_points), "Cases": value("n", words.count)}
        columns |= {"Share": value("share", words.percent), "Outcome rate": interval(words.percent)}
        yield table(f"Categories in the {held_out(options)} sample", held, columns)
    if "stability" in tables:
        rows = tables["stability"]
        drawn = rows.filter(pl.col("on_scale") | (pl.int_range(pl.len()) < 20))
        alt = "; ".join(f"{name}: {words.percent(share)}" for name, share in drawn["label", "estimate"].rows())
        caption = (
            f"The scale was fitted again to each of {options.refits:,} random halves of the training and validation "
            "cases."
        )
        yield Chart("stability", "How often each item is chosen", alt, _drawing("stability", drawn), caption)
        columns = {"Item": label("label"), "On the scale": _yes("on_scale"), "Forced in": _yes("forced")}
        columns |= {"Chosen": interval(words.percent), "Usual top points": value("usual_points", words.plain)}
        yield table("Each candidate item over the refits", rows, columns, detail=True)
    columns = {
        "Item": label("label"),
        "On the scale": _yes("on_scale"),
        "Group column": label("by", style=options.label),
    }
    columns |= {"Group": label("group"), "AUC": interval()}
    caption = (
        f"How well each item alone tells one group from everyone else. From {CLOSE_PROXY:.2f} it is called a close "
        f"stand-in. From {NEAR_COPY:.2f} it is a near copy, and is kept off the scale unless it was allowed."
    )
    yield table("Items that may stand in for a group", tables["proxies"], columns, caption=caption, detail=True)


def _yes(column: str) -> Cell:
    return label(column, style=lambda holds: "yes" if holds else "no")


def _simplicity(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    yield Heading("Accuracy beside other models")
    sample, performance = held_out(options), tables["performance"]
    rows = where(performance, sample=sample, metric="auc")
    names = [MODELS[model] for model in rows["model"]]
    alt = f"Each model's AUC in the {sample} sample, with intervals. The next table has the figures."
    yield Chart("accuracy", "How well each model ranks cases", alt, _drawing("accuracy", names, rows, sample))
    model = label("model", style=MODELS.__getitem__)
    columns = {"Model": model, "AUC": interval(three), "Difference from the new scale": _change(_signed)}
    caption = "All were judged on the same cases, so a difference is known more closely than either AUC."
    yield table(f"AUC in the {sample} sample", rows, columns, caption=caption)
    measures = {"auc": "AUC", "log_loss": "Log loss", "brier": "Brier score"}
    columns = {"Sample": label("sample", style=SAMPLES.__getitem__), "Model": model}
    columns |= {"Measure": label("metric", style=measures.__getitem__), "Value": interval(three)}
    caption = "Training figures flatter every model. A lower log loss or Brier score is better."
    yield table("Every model in every sample", performance, columns, caption=caption, detail=True)


_GAP = interval(lambda gap: f"{100 * gap:.0f}", "gap", "gap_low", "gap_high")
_GAP_CAPTION = (
    "The largest gap is the widest difference, in percentage points, between two groups' false positive rates "
    "(flagged, of those without the outcome) or false negative rates (not flagged, of those with it)."
)


def _error_table(title: str, errors: pl.DataFrame, name: str, options: BuildOptions, *, detail: bool = True) -> Block:
    """False positive and false negative rates side by side, a row for each scale and group."""
    kept = ("estimate", "low", "high", "change", "change_low", "change_high")
    fpr, fnr = where(errors, metric="fpr"), where(errors, metric="fnr")
    rows = fpr.with_columns(
        *(fnr[column].alias(f"fnr_{column}") for column in kept), masked=fpr["masked"] | fnr["masked"]
    )

    def of_fnr(cell: Cell) -> Cell:
        return Cell(lambda row: cell.text({column: row[f"fnr_{column}"] for column in kept}))

    rate, change = interval(words.percent), _change(words.points)
    group = Cell(lambda row: f"{options.label(row['by'])}: {row['group']}" if row["by"] else "Everyone", numeric=False)
    columns = {"Scale": label(name), "Group": group, "False positives": rate, "Change": change}
    columns |= {"False negatives": of_fnr(rate), "Change ": of_fnr(change)}
    caption = "Changes are in percentage points, from the first scale in the table."
    return table(title, _once(rows, name), columns, caption=caption, detail=detail)


def _revision(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    if not shown(tables, "revision"):
        return
    yield Heading("Changing the old instrument, an item at a time")
    yield Text(
        "Each change was judged on the validation sample in two ways. Giving every version its own threshold also "
        "changes how many people are flagged, which moves error rates by itself. Flagging the same share under every "
        "version shows what the item does. With so many comparisons, an interval or two will miss zero by chance."
    )
    same = where(tables["revision"], rule="same_share")
    reweighted = pl.col("kind").is_in(["lower", "raise"])
    drawn = same.filter(~reweighted, pl.col("kind") != "current")
    alt = "The change in AUC from dropping or adding each item, with intervals. The next table has the figures."
    yield Chart(
        "revision", "What each item does for accuracy", alt, _drawing("revision", drawn["variant"].to_list(), drawn)
    )
    columns = {"Version": label("variant"), "AUC": value("estimate", three), "Change in AUC": _change(_signed)}
    gap = {"Largest gap": _GAP, "Change in gap": _change(words.points, "gap_")} if same["gap"].count() else {}
    flagged, caption = f"with {words.percent(same['flagged'][0])} of cases flagged", _GAP_CAPTION if gap else ""
    yield table(f"Dropping or adding an item, {flagged}", same.filter(~reweighted), columns | gap, caption=caption)
    yield table(f"Reweighting an item, {flagged}", same.filter(reweighted), columns | gap, detail=True)
    columns = {"Version": label("variant"), "Threshold": value("threshold", words.plain)}
    columns |= {"Flagged": value("flagged", words.percent)}
    own = where(tables["revision"], rule="own_threshold")
    caption = "A score at the threshold or riskier is flagged. Thresholds come from the training sample."
    yield table("Each version at its own threshold", own, columns | gap, caption=caption, detail=True)
    for rule, text in RULES.items():
        yield _error_table(
            f"Error rates by group, at {text}", where(tables["revision_errors"], rule=rule), "variant", options
        )


def _frontier(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    if not shown(tables, "frontier"):
        return
    rows = tables["frontier"]
    yield Heading("Accuracy against error gaps")
    yield Text(
        f"Each option is a different scale, judged on the validation sample with {words.percent(rows['flagged'][0])} "
        "of cases flagged. An option is on the frontier if no other is both more accurate and more even. Where "
        "groups' outcome rates differ, a scale cannot in general have both equal error rates and the same meaning "
        "for every group."
    )
    alt = "Each option's AUC against its largest gap in error rates. The next table has the figures."
    caption = "Up and to the left is better. The table gives intervals, and neighboring options overlap widely."
    yield Chart("frontier", "The options to choose from", alt, _drawing("frontier", rows), caption)
    number = Cell(lambda row: f"{row['option']}{' (adopted)' if row['chosen'] else ''}", numeric=False)
    columns = {"Option": number, "How it differs": label("variant"), "AUC": interval(three), "Largest gap": _GAP}
    listed = pl.col("on_frontier") | pl.col("chosen") | (pl.col("option") == 1)
    yield table("Options on the frontier, and the plain fit", rows.filter(listed), columns, caption=_GAP_CAPTION)
    yield table("The other options", rows.filter(~listed), columns, detail=True)
    errors = tables["frontier_errors"].with_columns(name=pl.format("Option {}", "option"))
    yield _error_table("Error rates by group under each option", errors, "name", options)


def _shifts(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    if "shifts" not in tables:
        return
    yield Heading("Who changes category")
    moves = {"down": "Moves down", "same": "Stays", "up": "Moves up"}
    rows, shares = side_by_side(tables["shifts"], ["by", "group"], "move", moves, words.percent)

    def who(row: Row) -> str:
        by = "Old category" if row["by"] == OLD_CATEGORY else row["by"]
        return f"{options.label(by)}: {row['group']}" if by else "Everyone"

    caption = ""
    if (old := where(rows, by=OLD_CATEGORY).height) != (new := tables["scale"]["categories"].item()):
        caption = (
            f"The old tool has {old} categories and the new scale {new}, so the steps compared are lowest, in between "
            "and highest."
        )
    title = f"From the old tool's category to the new, in the {held_out(options)} sample"
    yield table(title, rows, {"Cases": Cell(who, numeric=False), **shares}, caption=caption)


def _samples(tables: Tables, options: BuildOptions) -> Iterator[Block]:
    yield Heading("The cases")
    yield rows_table(tables["rows"])
    uses = {
        "train": "Bands, items and points",
        "validation": "The scale's size, and comparisons",
        "test": "The final check",
    }
    columns = {
        "Sample": label("sample", style=SAMPLES.__getitem__),
        "Used for": label("sample", style=uses.__getitem__),
    }
    columns |= {"Cases": value("n", words.count)} | ({"People": value("people", words.count)} if options.person else {})
    yield table("The samples", tables["samples"], columns | {"Outcome rate": value("rate", words.percent)})


def _methods(scale: Row, options: BuildOptions) -> list[str]:
    unit = "People, with all their cases," if options.person else "Cases"
    split = f'as the column "{options.sample}" says' if options.sample else "at random"
    return [
        f"{unit} were split {split} into training, validation and test samples. {METHODS[options.method]} Points come "
        f"from the training sample alone, and no new band holds fewer than {scale['min_band']:,} of its cases. The "
        f"fitted log odds are {three(scale['intercept'])} plus {three(scale['slope'])} a point.",
        f"Categories were cut on the training and validation samples. Each holds at least "
        f"{words.percent(options.min_category)} of the cases, and has a higher rate than the one below by a test that "
        "allows for the number of cuts tried. Each rise also had to pass a test in the validation sample by itself.",
        f"Intervals are at {words.level_name(options.level)}. Those for AUCs and their differences are DeLong's, "
        f"except that versions and options of a scale share {options.resamples:,} bootstrap resamples. To flag "
        "exactly the same share under each, a fraction of the cases at the tied score is counted as flagged.",
    ]
