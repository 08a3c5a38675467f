"""The answers on a report's first screen, in sentences computed from the masked tables."""

from collections.abc import Iterator, Sequence

from fairweigh.data.source import MISSING
from fairweigh.report.blocks import Finding
from fairweigh.report.words import listed, number, percent, plain, span
from fairweigh.studies.validate.group_findings import group_findings, has_differences, trade_finding
from fairweigh.studies.validate.view import MOST_NAMED, View, quoted, shown


def findings(views: Sequence[View]) -> Iterator[Finding]:
    """The first pair is the main one. The others' own sections answer the same questions for them."""
    main = views[0]
    yield Finding("Does the score predict?", " ".join([predicts(main), *_other_aucs(views[1:]), *_best_score(main)]))
    yield rates_finding(main)
    yield from group_findings(main)
    yield from trade_finding(main)
    elsewhere = [f"{view.score_name} against {view.outcome_name}" for view in views[1:] if has_differences(view)]
    if elsewhere:
        answer = f"Yes, for {listed(elsewhere)}. Each has its own section below."
        yield Finding("Do groups differ for another score or outcome?", answer)
    yield from _unobserved(main)


def predicts(view: View) -> str:
    rows = shown(view.everyone("auc"))
    if not rows or rows[0]["low"] is None:
        return (
            "This cannot be judged: there are too few cases, or their outcomes and scores leave no way to measure "
            "chance."
        )
    row = rows[0]
    opening = (
        "Yes, better than chance."
        if row["low"] > 0.5
        else "No: it ranks backwards."
        if row["high"] < 0.5
        else "Not clearly: the result could be chance."
    )
    answer = (
        f"{opening} Given one case with {view.outcome_name} recorded and one without, {view.score_name} rates the "
        f"first as riskier {percent(row['estimate'])} of the time; a coin toss would get 50%. This is an AUC of "
        f"{number(row['estimate'])} ({view.level} interval {span(row)})"
    )
    if row["low"] <= 0.5:
        return answer + "."
    return (
        f"{answer}, which the field calls “{row['wording']}” compared with other such tools. It does not say what any "
        "one person will do."
    )


def _other_aucs(views: Sequence[View]) -> Iterator[str]:
    parts = [
        f"{number(row['estimate'])} ({span(row)}) for {view.score_name} against {view.outcome_name}"
        for view in views
        for row in shown(view.everyone("auc"))
    ]
    if len(parts) > MOST_NAMED:
        yield f"The summary table gives the AUC of each of the other {len(parts)} scores and outcomes."
    elif parts:
        yield f"The AUC is {listed(parts)}."


def _best_score(view: View) -> Iterator[str]:
    rows = [row for row in shown(view.table("score_comparisons")) if view.score in (row["first"], row["second"])]
    for row in rows[:MOST_NAMED]:
        ahead, behind = (
            quoted(view.options.label(row[end]))
            for end in (("first", "second") if row["estimate"] > 0 else ("second", "first"))
        )
        if row["p_adjusted"] is not None and row["p_adjusted"] < 1 - view.options.level:
            yield f"{ahead} ranks better than {behind}, by more than chance would explain."
        else:
            yield f"The data do not show whether {ahead} or {behind} ranks better."


def rates_finding(view: View) -> Finding:
    kind = view.parts
    question = "Do the categories mean what they say?" if kind == "category" else "Do riskier scores have higher rates?"
    rows = [row for row in shown(view.everyone(f"by_{kind}")) if row[kind] != MISSING]
    steps = view.table("steps").rows(named=True)
    if len(rows) < 2:
        return Finding(question, "Fewer than two levels of risk can be shown, so there is nothing to compare.")

    def name(label: str) -> str:
        return f"a score of {label}" if kind == "band" else _category(label)

    def between(verdict: str | None) -> str:
        found = [f"from {name(step['lower'])} to {name(step['upper'])}" for step in steps if step["verdict"] == verdict]
        return listed(found) if len(found) <= 2 else f"at {len(found)} of the {len(steps)} steps"

    named = rows if kind == "category" and len(rows) <= MOST_NAMED + 1 else [rows[0], rows[-1]]
    rates = listed(
        f"{percent(row['estimate'])} {'in' if kind == 'category' else 'at'} {name(row[kind])}" for row in named
    )
    sentences = [f"The share of cases with {view.outcome_name} recorded was {rates}."]
    verdicts = {step["verdict"] for step in steps}
    if "falls" in verdicts:
        sentences = ["No.", *sentences, f"It falls {between('falls')}, by more than chance would explain."]
    elif verdicts == {"rises"}:
        sentences = ["Yes, they rise in order.", *sentences, "Every step up is larger than chance would explain."]
    else:
        rising = rows[-1]["low"] > rows[0]["high"]
        sentences.insert(0, ("In part." if kind == "category" else "Broadly, yes.") if rising else "Not clearly.")
        if "unclear" in verdicts:
            sentences.append(f"The change {between('unclear')} could be chance.")
    sentences.append(
        f"In the riskiest {'category' if kind == 'category' else 'scores'} shown, {percent(rows[-1]['success'])} "
        "had no such record."
    )
    return Finding(question, " ".join([*sentences, *_over_time(view), *_probabilities(view)]))


def _over_time(view: View) -> Iterator[str]:
    """Without `followed`, the plain rates keep a short case only if it had the outcome."""
    days = view.options.follow_up
    if not days or view.options.followed or view.options.ended_early != "drop" or view.table("over_time").is_empty():
        return
    rates = [
        f"{percent(row['estimate'])} {'overall' if row['category'] is None else 'in ' + _category(row['category'])}"
        for row in shown(view.table("over_time", days=days))[: MOST_NAMED + 2]
        if row["category"] != MISSING
    ]
    if rates:
        yield (
            "These shares run high if cases ended early with no such record, since those are left out. Allowing for "
            f"them, the rate within {plain(days)} days is {listed(rates)}."
        )


def _category(label: str) -> str:
    return f"category {label}" if label.isdigit() else quoted(label)


def _probabilities(view: View) -> Iterator[str]:
    rows = {row["metric"]: row for row in shown(view.everyone("calibration")) if row["low"] is not None}
    if ratio := rows.get("observed_over_expected"):
        verdict = (
            "understates the rate"
            if ratio["low"] > 1
            else "overstates the rate"
            if ratio["high"] < 1
            else "is in line with the overall rate"
        )
        yield (
            f"As a probability it {verdict}: {100 * ratio['estimate']:.0f} events were recorded for each 100 that it "
            "predicted."
        )
    if (slope := rows.get("slope")) and not slope["low"] <= 1 <= slope["high"]:
        yield f"Its high and low predictions are too {'far apart' if slope['estimate'] < 1 else 'close together'}."


def _unobserved(view: View) -> Iterator[Finding]:
    if view.options.released:
        held, limits = shown(view.everyone("detention", category=None)), shown(view.everyone("bounds", category=None))
        for share, row in zip(held, limits, strict=False):
            means = [number(one["estimate"]) for one in shown(view.table("detention_scores"))]
            who = " Their average score was {}, against {} for the rest.".format(*means) if len(means) == 2 else ""
            answer = (
                f"{percent(share['estimate'])} of cases were never released, and have no outcome.{who} The rate was "
                f"{percent(row['estimate'])} among those released. Had everyone been released, it could lie anywhere "
                f"from {percent(row['least'])} to {percent(row['most'])}."
            )
            yield Finding("What about people who were never released?", answer)
    shares = {row["metric"]: percent(row["estimate"]) for row in shown(view.everyone("decisions"))}
    if shares:
        answer = (
            f"The decision matched the recommendation in {shares['concurrence']} of cases. It was more restrictive "
            f"in {shares['up']}, and less restrictive in {shares['down']}."
        )
        yield Finding("Do decisions follow the recommendation?", answer)
