"""The answers on a report's first screen, in sentences computed from the masked tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from fairweigh.data.source import MISSING
from fairweigh.report.blocks import Finding
from fairweigh.report.words import listed, number, percent, plain, span
from fairweigh.studies.grouping import where
from fairweigh.studies.validate.view import View, quoted, shown

TOO_FEW = "There are too few cases to say."
MOST_NAMED = 5  # Groups or steps that one sentence lists.


def findings(views: Sequence[View]) -> Iterator[Finding]:
    """The first pair is the main one. The others' own sections answer the same questions for them."""
    main = views[0]
    yield Finding("Does the score predict?", " ".join([predicts(main), *_other_aucs(views[1:]), *_best_score(main)]))
    yield rates_finding(main)
    yield from group_findings(main)
    yield from _trade(main)
    elsewhere = [f"{view.score_name} against {view.outcome_name}" for view in views[1:] if _has_differences(view)]
    if elsewhere:
        yield Finding(
            "Do groups differ elsewhere?", f"Yes: also for {listed(elsewhere)}. Each has its own section below."
        )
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
        return Finding(question, TOO_FEW)

    def name(label: str) -> str:
        if kind == "band":
            return f"a score of {label}"
        return f"category {label}" if label.isdigit() else quoted(label)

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
    if view.options.follow_up and view.table("over_time").height:
        for row in shown(view.table("over_time", category=None, days=view.options.follow_up)):
            yield (
                f"Allowing for cases that ended early, the overall rate within {plain(row['days'])} days is "
                f"{percent(row['estimate'])}."
            )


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


def group_findings(view: View) -> Iterator[Finding]:
    for by in view.columns:
        yield Finding(f"For whom does it work worse, by {view.by_name(by)}?", _about_groups(view, by))


def _trade(view: View) -> Iterator[Finding]:
    """Set the widest gap in false positives or negatives beside the two groups' base rates."""
    gaps = [
        row
        for row in shown(view.table("error_gaps"))
        if row["metric"] in ("fpr", "fnr") and row["verdict"] == "differs"
    ]
    if not gaps:
        return
    widest = max(gaps, key=lambda row: abs(row["estimate"]))
    rates = {row["group"]: row for row in shown(view.table("base_rates", by=widest["by"]))}
    first, second = rates.get(widest["reference"]), rates.get(widest["group"])
    if first and second and (first["low"] > second["high"] or second["low"] > first["high"]):
        both = listed(f"{percent(row['estimate'])} for {quoted(row['group'])}" for row in (first, second))
        answer = (
            f"Not together with everything else. The outcome was recorded at different rates: {both}. When that is "
            "so, no imperfect score can both mean the same in each group and make its errors equally often. Which "
            "matters more is a question of law and policy."
        )
        yield Finding("Could the errors be made equal?", answer)


def _has_differences(view: View) -> bool:
    return any(rows["verdict"].eq("differs").any() for by in view.columns for rows in _comparisons(view, by).values())


def _comparisons(view: View, by: str) -> dict[str, pl.DataFrame]:
    """The comparisons that the findings speak of, at the first threshold."""
    if view.table("auc_gaps", by=by).is_empty():
        return {}
    found = {"auc": view.table("auc_gaps", by=by), "equal": view.table("equal_score_gaps", by=by)}
    for rule in view.rules[:1]:
        found |= {
            metric: view.table("error_gaps", by=by, threshold=rule["threshold"], metric=metric)
            for metric in ("fpr", "fnr")
        }
    return found


_TOPICS = {
    "auc": "ranking (AUC)",
    "fpr": "false positives",
    "fnr": "false negatives",
    "equal": "outcomes at the same score",
}


def _about_groups(view: View, by: str) -> str:
    comparisons = _comparisons(view, by)
    if not comparisons:
        return "All the cases are in one group, so there is nothing to compare."
    different = {topic: where(rows, verdict="differs").rows(named=True) for topic, rows in comparisons.items()}
    sentences = [
        sentence
        for topic in _TOPICS
        if different.get(topic)
        for sentence in _difference(view, by, topic, different[topic])
    ]
    quiet = [topic for topic in _TOPICS if topic in comparisons and not different[topic]]
    similar = [topic for topic in quiet if comparisons[topic]["verdict"].eq_missing("similar").all()]
    if similar:
        sentences.append(
            f"There is no gap larger than {plain(100 * view.options.margin)} points in "
            f"{listed((_TOPICS[t] for t in similar), 'or')}."
        )
    if unsure := [topic for topic in quiet if topic not in similar]:
        sentences.append(
            "There are too few cases to tell whether groups differ in "
            f"{listed((_TOPICS[t] for t in unsure), 'or')}; that is not evidence of equality."
        )
    untested = comparisons["equal"].filter(pl.col("p").is_null())["group"].to_list()
    if untested and len(quiet) < len(comparisons):
        names = listed(map(quoted, untested)) if len(untested) <= MOST_NAMED else f"{len(untested)} small groups"
        sentences.append(f"{names} could not be tested, for lack of cases.")
    return " ".join(sentences)


def _difference(view: View, by: str, topic: str, rows: list[dict[str, Any]]) -> Iterator[str]:
    rows = sorted(rows, key=lambda row: -abs(row["estimate"]))[:MOST_NAMED]
    reference = rows[0]["reference"]
    if topic == "equal":
        gaps = [
            (
                f"{abs(100 * row['estimate']):.0f} percentage points {'higher' if row['estimate'] > 0 else 'lower'} "
                f"for {quoted(row['group'])}"
            )
            for row in rows
        ]
        yield (
            f"At the same score, the recorded rate was {listed(gaps)} than for {quoted(reference)}, so one score does "
            "not mean the same for both."
        )
    elif topic == "auc":
        area = dict(view.table("auc", by=by).select("group", "estimate").rows())
        for row in rows[:2]:
            worse, better = sorted((row["group"], row["reference"]), key=area.__getitem__)
            yield (
                f"It ranks less well for {quoted(worse)} (AUC {number(area[worse])}) than for {quoted(better)} "
                f"({number(area[better])})."
            )
    else:
        rule = view.rules[0]
        rate = dict(
            view.table("errors", by=by, threshold=rule["threshold"], metric=topic).select("group", "estimate").rows()
        )
        others = listed(f"{percent(rate[row['group']])} for {quoted(row['group'])}" for row in rows)
        flag = rule["rule"] + (", a threshold chosen from these data" if rule["chosen_from_data"] else "")
        lead = (
            f"Among cases with no recorded outcome, the share flagged anyway ({flag})"
            if topic == "fpr"
            else f"Among cases with the outcome, the share not flagged (at {rule['rule']})"
        )
        yield f"{lead} was {percent(rate[reference])} for {quoted(reference)}, against {others}."


def _unobserved(view: View) -> Iterator[Finding]:
    if view.options.released:
        held, limits = shown(view.everyone("detention", category=None)), shown(view.everyone("bounds", category=None))
        for share, row in zip(held, limits, strict=False):
            answer = (
                f"{percent(share['estimate'])} of cases were never released, and have no outcome. The rate was "
                f"{percent(row['estimate'])} among those released. Had everyone been released, it could lie anywhere "
                f"from {percent(row['least'])} to {percent(row['most'])}."
            )
            yield Finding("What about people who were never released?", answer)
    shares = {row["metric"]: percent(row["estimate"]) for row in shown(view.everyone("decisions"))}
    if shares:
        answer = (
            f"In {shares['concurrence']} of cases, yes. The decision was above the recommendation (more restrictive) "
            f"in {shares['up']}, and below it in {shares['down']}."
        )
        yield Finding("Do decisions follow the recommendation?", answer)
