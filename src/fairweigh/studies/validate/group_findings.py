"""The findings on for whom the score works worse."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from fairweigh.report.blocks import Finding
from fairweigh.report.words import listed, number, percent, plain
from fairweigh.studies.grouping import where
from fairweigh.studies.validate.view import MOST_NAMED, View, quoted, shown

_UNTESTED = (pl.col("summary") == "untested") & (pl.col("verdict") == "too few")


def group_findings(view: View) -> Iterator[Finding]:
    for by in view.columns:
        yield Finding(f"For whom does it work worse, by {view.by_name(by)}?", _about_groups(view, by))


def trade_finding(view: View) -> Iterator[Finding]:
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


def has_differences(view: View) -> bool:
    others = (view.table(name, verdict="differs").height for name in ("auc_gaps", "equal_score_gaps"))
    return any(others) or bool(_differing_errors(view))


def _differing_errors(view: View, **values: Any) -> list[dict[str, Any]]:
    """The share flagged is no error, and differs wherever the scores do."""
    return [
        row for row in view.table("error_gaps", verdict="differs", **values).to_dicts() if row["metric"] != "flagged"
    ]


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
    "equal": "average outcomes at the same score",
    "ppv": "outcomes among those flagged",
    "npv": "outcomes among those not flagged",
}
_MEASURES = {
    "auc": "the AUC",
    "fpr": "the false positive rate",
    "fnr": "the false negative rate",
    "equal": "the recorded rate at the same score",
}


def _about_groups(view: View, by: str) -> str:
    comparisons = _comparisons(view, by)
    if not comparisons:
        return "All the cases are in one group, so there is nothing to compare."
    sentences: list[str] = []
    withheld, quiet = [], {}
    for topic in (topic for topic in _TOPICS if topic in comparisons):
        different = where(comparisons[topic], verdict="differs")
        if rows := shown(different):
            sentences += _difference(view, by, topic, rows)
        withheld += [(topic, row) for row in different.filter("masked").to_dicts()]
        if different.is_empty():
            quiet[topic] = comparisons[topic].remove(_UNTESTED)["verdict"]
    untested = comparisons["equal"].filter(_UNTESTED)["group"].to_list()
    # Once a gap is stated, those of tiny groups and of predictive values are left to the tables.
    stated = bool(sentences)
    sentences += _withheld([gap for gap in withheld if not (stated and gap[1]["group"] in untested)])
    sentences += _further(view, by, stated)
    similar = [topic for topic, verdicts in quiet.items() if set(verdicts) == {"similar"}]
    margin = f"{plain(100 * view.options.margin)} points"
    if similar:
        opening = "Among the groups large enough to test, there" if untested else "There"
        sentences.append(f"{opening} is no gap larger than {margin} in {_topics(view, similar)}.")
    if unsure := [topic for topic in quiet if topic not in similar]:
        sentences.append(
            f"No gap is clear in {_topics(view, unsure)}, but some groups have too few cases to tell whether one "
            f"larger than {margin} exists; that is not evidence of equality."
        )
    if untested:
        names = listed(map(quoted, untested)) if len(untested) <= MOST_NAMED else f"{len(untested)} small groups"
        sentences.append(f"For lack of cases, {names} could not be fully compared with the rest.")
    return " ".join(sentences)


def _topics(view: View, topics: list[str]) -> str:
    flagging = f" (flagging {view.rules[0]['rule']})" if {"fpr", "fnr"} & set(topics) else ""
    last = "fnr" if "fnr" in topics else "fpr"
    return listed((_TOPICS[topic] + flagging * (topic == last) for topic in topics), "or")


def _withheld(gaps: list[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """A masked figure must not pass for the lack of a gap."""
    by_groups: dict[tuple[str, str], list[str]] = {}
    for topic, row in gaps:
        by_groups.setdefault((row["group"], row["reference"]), []).append(f"{_MEASURES[topic]} is {row['summary']}")
    for (group, reference), facts in list(by_groups.items())[:MOST_NAMED]:
        yield (
            f"For {quoted(group)} against {quoted(reference)}, {listed(facts)}, by more than chance would explain. "
            "The figures are masked, since they would give away those of a very small group."
        )


def _further(view: View, by: str, stated: bool) -> Iterator[str]:
    """The gaps that the tables show at later thresholds, or in predictive values."""
    for place, rule in enumerate(view.rules):
        metrics = {row["metric"] for row in _differing_errors(view, by=by, threshold=rule["threshold"])}
        metrics -= {"ppv", "npv"} if stated else set()
        metrics -= set() if place else {"fpr", "fnr"}
        if topics := [words for topic, words in _TOPICS.items() if topic in metrics]:
            yield f"When flagging {rule['rule']}, groups differ in {listed(topics)}."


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
