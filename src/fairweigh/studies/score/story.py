"""The report of `score`, from its masked tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Block, Chart, Finding, Heading
from fairweigh.report.tables import label, rows_table, table, value
from fairweigh.report.words import Row
from fairweigh.studies.grouping import where
from fairweigh.studies.score.analysis import OPEN
from fairweigh.studies.score.audit import DIFFERS, SAME, STATUSES, UNEXPLAINED
from fairweigh.studies.score.options import ScoreOptions
from fairweigh.studies.story import Story
from fairweigh.studies.study import Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTS = {"Rows": value("n", words.count), "Share": value("share", words.percent)}


def tell(tables: Tables, options: ScoreOptions) -> Story:
    about = tables["instrument"].row(0, named=True)
    scales = tables["scales"].rows(named=True)
    findings = [Finding("What does the instrument give?", " ".join(_summaries(tables, scales)))]
    if "audit" in tables:
        for (_, title), rows in tables["audit"].group_by("result", "label", maintain_order=True):
            findings.append(Finding(f"{title}: do the recorded values match?", " ".join(_verdict(tables, rows))))
    limits = [
        "A score is arithmetic on the answers given. This report does not show whether the answers are true, or "
        "whether the score predicts anything.",
        *about["notes"].splitlines(),
    ]
    if "audit" in tables:
        limits.append(
            "A difference does not show who is wrong: the agency may have used other answers than this file holds. "
            "An explanation is a change that would give the recorded value, not proof that it happened."
        )
    return Story(
        f"Scores: {about['title']}", "", findings, list(_body(tables, scales)), limits, _methods(about, tables)
    )


def _summaries(tables: Tables, scales: Sequence[Row]) -> Iterator[str]:
    used = where(tables["rows"], kind="used")["n"][0]
    if used is not None:
        yield f"{words.counted(used, 'row')} {'was' if used == 1 else 'were'} scored."
    for scale in scales:
        rows = _main_rows(where(tables["scores"], scale=scale["scale"]))
        shown = rows.filter(~pl.col("masked") & (pl.col("level") != OPEN))
        runs = f"{scale['label']} runs from {words.plain(scale['lowest'])} to {words.plain(scale['highest'])}"
        yield runs + ("." if scale["higher"] == "riskier" else ", and higher means less risk.")
        if shown.height:
            top = shown.sort("n", descending=True, maintain_order=True).row(0, named=True)
            kind, name = ("score", top["level"]) if top["category"] is None else ("category", f'"{top["level"]}"')
            among = " that can be shown" if rows["masked"].any() else ""
            kind = f"settled {kind}" if (rows["level"] == OPEN).any() else kind
            yield f"Its commonest {kind}{among} is {name} ({words.percent(top['share'])} of rows)."
        for row in where(rows, level=OPEN, masked=False).iter_rows(named=True):
            yield f"Blanks leave it open for {words.counted(row['n'], 'row')}."


def _main_rows(scores: pl.DataFrame) -> pl.DataFrame:
    """Each scale's categories, or its scores where it has none."""
    rows = scores.filter(pl.col("category").is_null() | pl.col("score").is_null())
    return rows.with_columns(level=pl.coalesce("category", "score"))


def _verdict(tables: Tables, rows: pl.DataFrame) -> Iterator[str]:
    n = dict(rows.select("status", "n").rows())
    if n[DIFFERS] == 0 and n[SAME] != 0:
        yield "Yes, wherever they can be checked." if any(n[status] != 0 for status in STATUSES[2:]) else "Yes."
    if n[SAME] is not None:
        yield f"The recorded value equals the instrument's on {words.counted(n[SAME], 'row')}."
    if n[DIFFERS] is None:
        yield "Some rows differ. The counts are masked here, to protect the few people in them."
        yield "The file of cases marks each one."
    elif n[DIFFERS]:
        sizes = where(tables["differences"], result=rows["result"][0])
        size = f", and is {sizes['difference'][0]} on each" if sizes.height == 1 else ""
        yield f"It differs on {words.count(n[DIFFERS])}{size}."
        top = where(tables["explanations"], result=rows["result"][0]).row(0, named=True)
        if top["n"] is not None and top["explanation"] != UNEXPLAINED:
            extent = "all of them" if top["n"] == n[DIFFERS] else f"{words.count(top['n'])} of them"
            yield f"One change would explain {extent}: {top['explanation']}."
            if top["mostly_at"]:
                yield f"For most of them {top['mostly_at']}, so the agency may count it from another date."
    unchecked = [n[status] for status in STATUSES[2:]]
    if None not in unchecked and sum(unchecked):
        yield f"{words.counted(sum(unchecked), 'row')} cannot be checked exactly."


def _body(tables: Tables, scales: Sequence[Row]) -> Iterator[Block]:
    titles = {scale["scale"]: scale["label"] for scale in scales}
    name = label("scale", style=titles.__getitem__)
    caption = f"{OPEN} counts the rows that blank answers leave undecided."
    scores = tables["scores"]
    is_open = scores.select((pl.col("category") == OPEN).any() | (pl.col("score") == OPEN).any()).item()
    yield Heading("Scores")
    drawable = scores.filter(pl.col("score").is_not_null() & (pl.col("score") != OPEN))
    if not drawable["masked"].all():
        alt = "Bar charts of the share of rows with each score: " + words.listed(titles.values())
        yield Chart("scores", "Share of rows with each score", alt, partial(_draw, drawable, titles))
    columns = {"Scale": name, "Category or score": label("level"), **_COUNTS}
    yield table("Rows at each level", _main_rows(scores), columns, caption=caption if is_open else "", main=True)
    yield table("Joint results", tables["levels"], {"Result": label("label"), "Level": label("level"), **_COUNTS})
    within = scores.drop_nulls(["category", "score"])
    yield table(
        "Scores within each category",
        within,
        {"Scale": name, "Category": label("category"), "Score": label("score"), **_COUNTS},
        detail=True,
    )
    yield table(
        "Points on each item",
        tables["items"],
        {"Scale": name, "Item": label("label"), "Points": label("points"), **_COUNTS},
        detail=True,
    )
    if "audit" in tables:
        yield Heading("Audit of the recorded values")
        result, rows = label("label"), value("n", words.count)
        counted = tables["audit"].filter(pl.col("n").ne_missing(0))
        yield table("Agreement", counted, {"Recorded": result, "Against the instrument": label("status"), "Rows": rows})
        yield table(
            "Size of the differences",
            tables["differences"],
            {"Recorded": result, "Recorded value is": label("difference"), "Rows": rows},
        )
        yield table(
            "What would explain them",
            tables["explanations"],
            {"Recorded": result, "One change that gives the recorded value": label("explanation"), "Rows": rows},
            caption="Each row is counted once, under the change that explains the most rows.",
        )
    yield Heading("The data")
    yield rows_table(tables["rows"])
    yield table("Blank answers", tables["blanks"], {"Question": label("label"), "Rows": value("n", words.count)})


def _draw(scores: pl.DataFrame, titles: dict[str, str]) -> "Figure":
    from fairweigh.report import plots, theme

    parts = scores.partition_by("scale", maintain_order=True)
    across = min(len(parts), 3)
    figure, panels = theme.canvas(len(parts), columns=across, height=2.6)
    for axes, rows in zip(panels, parts, strict=False):
        hidden = pl.col("masked").any()
        bars = rows.group_by("score").agg(hidden, share=pl.when(~hidden).then(pl.col("share").sum()))
        bars = bars.sort(pl.col("score").cast(pl.Float64))
        axes.bar(range(bars.height), bars["share"].to_numpy(), color=theme.BLUE)
        for place in bars["masked"].arg_true():
            axes.text(place, 0, f" {words.MASKED}", rotation=90, ha="center", va="bottom", color=theme.GRAY, size=7)
        plots.label_places(axes, bars["score"].to_list(), room=90 // across)
        theme.as_percent(axes.yaxis)
        axes.set(xlabel="Score", title=theme.wrapped(titles[rows["scale"][0]], 72 // across))
    return figure


def _methods(about: Row, tables: Tables) -> list[str]:
    methods = [
        " ".join(filter(None, [f"Instrument: {about['title']}.", about["source"], about["checked"]])),
        "Each answer was placed in one of the instrument's bands, and the points were added. For a row with blanks, "
        "the lowest and highest scores are taken over every possible way to answer them.",
    ]
    if "audit" in tables:
        methods.append(
            "For each row that differs, every change of a single answer was tried. A recorded value on a row with "
            "blanks counts as different only if no way to answer them could give it."
        )
    return [*methods, f"The instrument's rules have the SHA-256 fingerprint {about['sha256']}."]
