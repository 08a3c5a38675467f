"""The answers, in plain sentences."""

from collections.abc import Iterator

import polars as pl

from fairweigh.report import words
from fairweigh.report.blocks import Finding
from fairweigh.report.words import Row
from fairweigh.studies.grouping import overall, where
from fairweigh.studies.program.wording import METHOD_NAMES, View, listed_terms, term_name


def findings(view: View) -> Iterator[Finding]:
    pilot = view.options.pilot
    question = "What would happen if everyone took part?" if pilot else "Did the program make a difference?"
    row, plain = view.one("estimates", headline=True), view.one("estimates", method="unadjusted")
    if plain is None:
        yield Finding(question, "Too few people are in one of the groups for the results to be published.")
    elif row is None:
        yield Finding(question, "These data cannot say. Participants and non-participants are too unlike to compare.")
    else:
        yield Finding(question, _pilot_result(view, row, plain) if pilot else _effect(view, row, plain))
        yield from _benchmark(view)
        yield from _at_scale(view)
        yield _agreement(view, row)
        yield from _drivers(view, row, plain)
        yield from _self_selection(view)
        yield from _groups(view)


def _pilot_result(view: View, row: Row, plain: Row) -> str:
    everyone = view.one("everyone", headline=True) or row
    return (
        f"Among participants, the {view.measure} of {view.outcome} was {view.level(plain['estimate'])}. Had "
        "non-participants taken part, and fared like participants with similar records, theirs would be about "
        f"{view.level(row['estimate'])} ({view.interval(row)}). For both groups together it would be about "
        f"{view.level(everyone['estimate'])} ({view.interval(everyone)}). This is a forecast under the program, not "
        "the program's effect: no outcomes without the program were observed."
    )


def _effect(view: View, row: Row, plain: Row) -> str:
    with_program, without = view.level(row["with_program"]), view.level(row["without_program"])
    if view.options.effect_on == "treated":
        opening = (
            f"This is the effect on the people who took part. Their {view.measure} of {view.outcome} was "
            f"{with_program}; without the program it would have been about {without}, judging by similar people who "
            "did not take part."
        )
    else:
        opening = (
            f"This is the effect on everyone in the file. Had all taken part, the {view.measure} of {view.outcome} "
            f"would be about {with_program}; had none, about {without}."
        )
    if row["low"] is None:
        verdict = "There are too few people to say whether that is more than chance."
    elif row["low"] <= 0 <= row["high"]:
        verdict = (
            "The interval includes zero, so the data show neither that the program changed it nor that it did not."
        )
    else:
        verdict = (
            "That is more than chance would explain, but it is the program's doing only if the groups differed in "
            "nothing else that matters."
        )
    return (
        f"{opening} The difference is {view.gap(row['estimate'])}{' percentage points' * view.binary} "
        f"({view.interval(row)}). {verdict} Before adjustment, the gap between the groups was "
        f"{view.gap(plain['estimate'])}{view.unit}."
    )


def _benchmark(view: View) -> Iterator[Finding]:
    if not (row := view.one("benchmark", target="everyone")):
        return
    gap = (
        f"forecast for everyone, {view.level(row['rate'])}, is {view.size(row['estimate'])} "
        f"{'below' if row['estimate'] < 0 else 'above'} the benchmark of {view.level(row['benchmark'])}"
    )
    ours, theirs = row["follow_up_months"], row["benchmark_months"]
    if _like_for_like(view):
        clear = row["low"] is not None and not row["low"] <= 0 <= row["high"]
        text = (
            f"The {gap}, a gap that chance {'does not' if clear else 'could'} explain. Both followed people for "
            f"{words.plain(ours)} months."
        )
    elif ours is None or theirs is None:
        text = (
            f"The {gap}. The two lengths of follow-up were not both given, and the figures are comparable only if "
            "they are equal."
        )
    else:
        text = (
            f"They cannot be compared as they stand: this study followed people for {words.plain(ours)} months and the "
            f"benchmark for {words.plain(theirs)}. Taken as given, the {gap}.{_at_steady_pace(view, row)}"
        )
    yield Finding(
        "How does that compare with the benchmark?",
        f"{text} The benchmark comes from other people, places or years, so no gap is the program's effect.",
    )


def _like_for_like(view: View) -> bool:
    ours = view.options.follow_up_months
    return ours is not None and ours == view.options.benchmark_months


def _at_steady_pace(view: View, row: Row) -> str:
    if (steady := row["benchmark_at_steady_pace"]) is None:
        return ""
    return (
        f" If events came at a steady pace, the benchmark at {words.plain(row['follow_up_months'])} months would be "
        f"{view.level(steady)}, and the forecast would be {view.size(row['rate'] - steady)} "
        f"{'below' if row['rate'] < steady else 'above'} it."
    )


def _at_scale(view: View) -> Iterator[Finding]:
    if not (row := view.one("averted")):
        return

    def change(averted: float) -> str:
        amount = words.number(float(f"{abs(averted):.3g}"), 0 if abs(averted) >= 10 else 1)
        return f"{amount} {('fewer' if view.binary else 'less') if averted >= 0 else 'more'}"

    like = "those who took part" if view.options.effect_on == "treated" else "those in the file"
    what = f"cases of {view.outcome}" if view.binary else f"in total {view.outcome}"
    yield Finding(
        "What would that mean at scale?",
        f"Among {words.count(row['scale'])} people like {like}, the estimate amounts to about "
        f"{change(row['estimate'])} {what} ({view.interval(row, change)}), if the program worked as well at that size.",
    )


def _agreement(view: View, row: Row) -> Finding:
    adjusted = overall(view["estimates"]).filter(pl.col("method") != "unadjusted").drop_nulls("estimate")
    values = adjusted["estimate"].to_list()
    text = (
        f"These findings use {METHOD_NAMES[row['method']].lower()}. The {len(values)} methods of adjustment give from "
        f"{view.quantity(min(values))} to "
        f"{view.quantity(max(values))}{view.unit}{' for non-participants' * view.options.pilot}."
    )
    if row["low"] is not None:
        apart = adjusted.filter(~pl.col("estimate").is_between(row["low"], row["high"]))
        named = [
            f"{METHOD_NAMES[one].lower()} ({view.quantity(value)})"
            for one, value in apart.select("method", "estimate").rows()
        ]
        if named:
            text = (
                f"No. {text} Outside the quoted interval {'is' if len(named) == 1 else 'are'} {words.listed(named)}. "
                "The answer depends on the method, so it is less sure than any one interval suggests."
            )
        else:
            text = f"Yes, within the margin of error. {text} All rest on the same recorded predictors."
    return Finding("Do the methods agree?", text)


def _drivers(view: View, row: Row, plain: Row) -> Iterator[Finding]:
    gaps = where(view["balance"], method="unadjusted", adjusted_for=True).drop_nulls("difference")
    gaps = gaps.filter(pl.col("difference").abs() > 0.1).sort(
        pl.col("difference").abs(), descending=True, maintain_order=True
    )
    if not view.has("balance"):
        return
    sentences = ["On every predictor that can be shown, the groups were within a tenth of a standard deviation."]
    if gaps.height:
        top = gaps.row(0, named=True)
        style = words.percent if top["level"] is not None else words.number
        sentences = [
            "The groups differed most on "
            f"{listed_terms(gaps['predictor'].unique(maintain_order=True)[:3], view.options)}. For "
            f"“{term_name(top['term'], view.options)}”, the {'share' if top['level'] is not None else 'average'} was "
            f"{style(top['mean_joined'])} among participants and {style(top['mean_others'])} among the others."
        ]
    moved = row["estimate"] - plain["estimate"]
    if view.has("correction") and moved:
        parts = view["correction"].drop_nulls(["predictor", "estimate"])
        largest = parts.sort(pl.col("estimate") * moved, descending=True, maintain_order=True).row(0, named=True)
        sentences.append(
            f"Adjusting moves the result {'up' if moved > 0 else 'down'} by {view.size(moved)}. The predictor that "
            f"pushes it furthest that way is “{term_name(largest['predictor'], view.options)}” "
            f"({view.gap(largest['estimate'])}{' points' * view.binary})."
        )
    yield Finding("How did participants differ from the others?", " ".join(sentences))


def _self_selection(view: View) -> Iterator[Finding]:
    question = "Could people's own choice to join explain it?"
    target = {"target": "everyone"} if view.options.pilot else {}
    trait = "Something unrecorded, such as motivation,"
    row = view.one("tipping", **target)
    if not row or (view.options.pilot and not _like_for_like(view)):
        if bound := view.one("sensitivity", strength=2.0, **target):
            text = (
                f"{trait} may set participants apart. If it doubled or halved the odds of joining, the {view.measure} "
                f"for everyone could be anywhere from {view.level(bound['least'])} to {view.level(bound['most'])}."
            )
            yield Finding(question, text + _yardstick(view))
        return
    goal = "close the gap with the benchmark" if view.options.pilot else "erase the difference"
    if row["strength"] is None:
        yield Finding(question, f"{trait} could not {goal} even if it changed the odds of joining a thousandfold.")
        return
    text = (
        f"{trait} could {goal} if it raised or lowered the odds of joining by a factor of "
        f"{words.number(row['strength'])} and were closely tied to the outcome."
    )
    if (weaker := row["strength_for_interval"]) == 1:
        text += " Chance alone could already do so."
    elif weaker is not None:
        text += f" At a factor of {words.number(weaker)}, chance could account for the rest."
    yield Finding(question, text + _yardstick(view))


def _yardstick(view: View) -> str:
    known = view["selection"].drop_nulls(["estimate", "low"]) if view.has("selection") else pl.DataFrame()
    if not known.height:
        return ""
    # The surest association, since a rare category can have a huge odds ratio by chance.
    sure = pl.max_horizontal("low", 1 / pl.col("high"))
    top = known.sort(sure, descending=True, maintain_order=True).row(0, named=True)
    step = "" if top["yes_no"] else "one standard deviation of "
    factor = words.number(max(top["estimate"], 1 / top["estimate"]))
    name = f"“{term_name(top['term'], view.options)}”" + (f" (against {top['reference']})" if top["reference"] else "")
    return f" For comparison, {step}{name} changes those odds by a factor of {factor}."


def _groups(view: View) -> Iterator[Finding]:
    for by in dict.fromkeys(view.options.by):
        shown = where(view["estimates"], by=by, headline=True).drop_nulls("estimate").sort("estimate", "group")
        question = f"Does the result differ by {view.options.label(by)}?"
        if shown.height < 2:
            yield Finding(question, "Fewer than two groups have a result that can be shown.")
            continue
        least, most = shown.row(0, named=True), shown.row(-1, named=True)
        text = (
            f"The {'forecast for non-participants' if view.options.pilot else 'estimated effect'} runs from "
            f"{view.quantity(least['estimate'])}{view.unit} for “{least['group']}” to "
            f"{view.quantity(most['estimate'])}{view.unit} for “{most['group']}”."
        )
        if (p := where(view["differences"], by=by)["p"].item()) is not None:
            text += (
                f" Chance {'does not' if p < 1 - view.options.level else 'could'} explain the differences (p-value "
                f"{words.p_value(p)})."
            )
        yield Finding(question, text)
