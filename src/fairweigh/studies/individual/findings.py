"""The report's opening answers. A finding whose figures are masked is left out."""

from collections.abc import Iterator

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Finding
from fairweigh.studies.individual.checks import NOTABLE_GAP, missed_groups
from fairweigh.studies.individual.view import GROUPINGS, View, risk, width


def findings(view: View) -> list[Finding]:
    asked = {
        "How sure can we be about one person's risk?": _one_person,
        "Do the predictions hold for groups?": _groups,
        "Is a person in the right risk group?": _right_group,
        f"How often is a person's risk clearly above or below {view.threshold}?": _threshold,
        "Would data on more people settle it?": _more_data,
        "Is the uncertainty the same for everyone?": _by_group,
        "Does this depend on the model's assumed shape?": _shape,
    }
    answers = {question: " ".join(answer(view)) for question, answer in asked.items()}
    found = [Finding(question, answer) for question, answer in answers.items() if answer]
    return found or [Finding(next(iter(asked)), "Too few people were tested for any result to be published.")]


def _one_person(view: View) -> Iterator[str]:
    if not (length := view.row("intervals", known="before", metric="length")):
        return
    yield (
        f"A person's own risk is the chance that a case of theirs has the outcome {view.outcome}. From the record and "
        f"any earlier outcomes, it can be placed only within a range that is on average {width(length['estimate'])} "
        f"percentage points wide (with {view.level} certainty)."
    )
    if (bands := view.rows("interval_bands", known="before").filter(~pl.col("masked"))).height:
        typical = bands.sort("estimate").row(bands.height // 2, named=True)
        yield (
            f"In a typical case the prediction is {risk(typical['estimate'])}, and the person's own risk could be "
            f"anywhere from {words.span(typical, risk)}."
        )
    if (apart := view.row("told_apart", known="before")) and apart["estimate"] is not None:
        yield (
            f"Of two people picked at random, we can be {view.level} sure whose risk is higher in "
            f"{risk(apart['estimate'])} of pairs."
        )


def _groups(view: View) -> Iterator[str]:
    if not (whole := view.row("overall")):
        return
    gap = "within" if whole["low"] <= whole["predicted"] <= whole["high"] else "outside"
    yield (
        f"Across {words.counted(whole['n'], 'later case')}, the model predicted a rate of "
        f"{words.percent(whole['predicted'], 1)} and the recorded rate was {words.percent(whole['estimate'], 1)}, a "
        f"difference {gap} the margin of error."
    )
    rows = view.rows("calibration", grouping=view.groupings[0]).filter(~pl.col("masked"))
    if rows.height > 1:
        gaps, rates = (rows["predicted"] - rows["estimate"]).abs().to_numpy(), rows["estimate"].to_numpy()
        yield (
            f"Recorded rates run from {risk(rates.min())} to {risk(rates.max())} across {_named(view)}, and the "
            f"largest gap between a predicted and a recorded rate is {width(gaps.max())} points."
        )
    missed = missed_groups(view.tables["calibration"], view.options.level)
    if rows.height > 1 and gaps.max() > NOTABLE_GAP and not missed.height:
        yield "In groups of these sizes, chance alone could explain that gap."
    for worst in missed.head(1).iter_rows(named=True):
        yield (
            f'The model clearly missed for group "{worst["risk_group"]}" of {_lowered(worst["grouping"])}: it '
            f"predicted {risk(worst['predicted'])}, and {risk(worst['estimate'])} was recorded."
        )


def _lowered(grouping: str) -> str:
    return "the " + GROUPINGS[grouping].lower().removeprefix("the ")


def _named(view: View) -> str:
    return "the tool's categories" if view.groupings[0] == "tool" else "the model's risk groups"


def _right_group(view: View) -> Iterator[str]:
    grouping = view.groupings[0]
    ranked = view.ranked(grouping)
    if len(ranked) < 2 or not (right := view.row("right_group", grouping=grouping)):
        return
    yield (
        f"This study gives each of {_named(view)} a range of risks. The chance that a person's own risk lies in the "
        f"range of the one they were given is, on average, {risk(right['estimate'])}. That measures how much a group's "
        "members differ, not how often outcomes are predicted correctly."
    )
    if top := view.row("spread", grouping=grouping, risk_group=ranked[-1]):
        yield (
            f'In the highest-risk one, "{ranked[-1]}", a quarter of cases have a risk below '
            f"{risk(top['lower_quartile'])} and a quarter above {risk(top['upper_quartile'])}."
        )
    middle = (len(ranked) - 1) // 2
    if pair := view.row("pairs", grouping=grouping, risk_group=ranked[middle + 1], versus=ranked[middle]):
        yield (
            f'A person placed in "{pair["risk_group"]}" has a higher risk than one placed a step lower, in '
            f'"{pair["versus"]}", {risk(pair["estimate"])} of the time; 50% would be a coin toss.'
        )


def _threshold(view: View) -> Iterator[str]:
    clear, below, above = (view.row("intervals", known="before", metric=name) for name in ("clear", "below", "above"))
    if not (clear and below and above):
        return
    yield (
        f"The whole {view.level} range lies below {view.threshold} in {risk(below['estimate'])} of cases, and above it "
        f"in {risk(above['estimate'])}. In the other {risk(1 - clear['estimate'])}, the person's own risk could be on "
        "either side."
    )
    sure = min(view.options.certainty, key=lambda one: abs(one - view.options.level))
    if flag := view.row("flags", known="before", certainty=sure, threshold=view.options.threshold):
        yield (
            f"A one-sided rule, which asks only that it be {words.level_name(sure)} sure that a person's risk exceeds "
            f"{view.threshold}, would flag {risk(flag['estimate'])} of cases."
        )


def _more_data(view: View) -> Iterator[str]:
    share = view.row("uncertainty", record="all")
    if not share or share["removable"] is None or not view.shows("overall"):
        return
    verdict = "No." if share["removable"] < 0.1 else "Partly." if share["removable"] < 0.7 else "Largely."
    yield (
        f"{verdict} More cases of the same kind could remove {risk(share['removable'])} of the uncertainty (variance) "
        "about a new person. The rest comes from differences between people that these predictors do not capture."
    )
    first, tenth = (view.row("learning", fitted=True, cases=cases) for cases in (0, 10))
    if first and tenth and first["length"] > 0.001:
        yield (
            "In a simulated example, seeing ten of one person's own cases takes their range from "
            f"{width(first['length'])} points wide to about {width(tenth['length'])}."
        )


def _by_group(view: View) -> Iterator[str]:
    for by in view.options.by:
        rows = view.rows("intervals", by=by, known="before", metric="length").filter(~pl.col("masked")).sort("estimate")
        if rows.height > 1:
            least, most = rows.row(0, named=True), rows.row(-1, named=True)
            narrow, wide = width(least["estimate"]), width(most["estimate"])
            ends = f'{narrow} points wide for "{least["group"]}" and {wide} for "{most["group"]}"'
            said = f"about {wide} points wide in every group shown" if narrow == wide else ends
            yield f"By {view.options.label(by)}, the average range is {said}."
    if view.options.by and view.shows("intervals", by=view.options.by[0]):
        yield "Ranges are wider where predicted risks are nearer 50%, and where fewer earlier cases are known."


def _shape(view: View) -> Iterator[str]:
    if "comparison" not in view.tables:
        return
    loss = view.row("comparison", metric="log_loss", effects="difference")
    normal, mixture = (view.row("comparison", metric="length", effects=name) for name in ("normal", "mixture"))
    if not (loss and normal and mixture) or loss["low"] is None:
        return
    if not view.tables["sampler"]["converged"].all():
        yield "One of the two calculations did not pass its checks, so they cannot be compared (see the cautions)."
        return
    if loss["low"] <= 0 <= loss["high"]:
        verdict = "Neither predicted the later cases measurably better."
    else:
        verdict = f"The {'bell curve' if loss['estimate'] > 0 else 'flexible shape'} predicted the later cases better."
    yield (
        f"The average range is {width(normal['estimate'])} points wide if people's differences follow a bell curve, "
        f"and {width(mixture['estimate'])} if they are allowed a flexible shape. {verdict}"
    )
