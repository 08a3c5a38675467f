"""The report's opening questions, answered from the masked tables."""

import polars as pl

from fairweigh.report.blocks import Finding
from fairweigh.report.words import Row, count, counted, listed, number, percent, span
from fairweigh.studies.drift.alerts import AUC, CALIBRATION, CATEGORY, SCORES, SHARES, SLOPES
from fairweigh.studies.drift.backtest import NOTHING
from fairweigh.studies.drift.cases import LATER, TRAINING
from fairweigh.studies.drift.performance import PREDICTED_RISK, TOP_QUARTILE
from fairweigh.studies.drift.stability import NOISE, OTHER_METHOD, RETRAINED
from fairweigh.studies.drift.view import REMEDY_NAMES, View, too_far, too_far_span
from fairweigh.studies.grouping import overall, where


def findings(view: View) -> list[Finding]:
    answers = {
        "Has the tool gone stale?": _verdict(view) + _size(view),
        "Does it still put people in the right order?": _ranking(view) + _retraining(view),
        "Who is affected?": _groups(view),
        "What changed?": _scores_moved(view) if view.monitoring else _sources(view),
        "What would have repaired it?": _remedy(view),
    }
    return [Finding(question, " ".join(sentences)) for question, sentences in answers.items() if sentences]


def _verdict(view: View) -> list[str]:
    raised, checks = view.stale(), view.tables["alerts"]
    if checks["alert"].count() == 0:
        return ["The cohorts are too small to say."]
    if not raised.height:
        return [
            f"No drift was found. The later cohorts ({view.span(LATER)}) differ from the {view.earlier} period "
            f"({view.span(TRAINING)}) by no more than chance could explain, given the number of checks made. A change "
            "within the interval below could have been missed."
        ]
    subject = (
        f"The score no longer means what it did in {view.span(TRAINING)}"
        if view.monitoring
        else f"A model trained on {view.span(TRAINING)} does not hold for later cohorts"
    )
    if not overall(raised).height:
        return [f"Yes, for some groups. {subject} in those groups, though no change shows for everyone together."]
    first = next((cohort for cohort in view.later_cohorts if cohort in raised["cohort"]), None)
    when = (
        f"It first shows clearly in {first}." if first else "It shows only when the later cohorts are taken together."
    )
    return [
        f"Yes. {subject}, and the change is more than chance would explain.",
        *[when] * (len(view.later_cohorts) > 1),
    ]


def _size(view: View) -> list[str]:
    cohort = view.latest()
    error, expected, observed = (
        view.measure(name, LATER, cohort) for name in ("overprediction", "expected", "observed")
    )
    if not (expected and observed):
        return []
    sentences = [
        f"In {cohort or view.span(LATER)}, {view.tool} expected {percent(expected['estimate'])} of cases to have "
        f"the outcome {view.outcome}, and {percent(observed['estimate'])} did."
    ]
    if not error:
        return sentences
    sentences.append(
        "As a proportion of the actual risk, not in percentage points, and with more weight on the cases rated "
        f"riskier, predicted risks were {too_far(error['estimate'])} ({view.level} interval: {too_far_span(error)})."
    )
    before = view.measure("overprediction", TRAINING)
    if before and _clearly_off(before):
        sentences.append(f"They were already {too_far(before['estimate'])} in the {view.earlier} period.")
    elif _clearly_off(error) and not view.stale().height:
        sentences.append("That interval does not allow for the number of checks, so it is a reason to keep watching.")
    others = [
        row["estimate"] for model in view.models if (row := view.measure("overprediction", LATER, cohort, model=model))
    ]
    if len(others) > 1:
        low, high = map(too_far, sorted([min(others), max(others)], key=abs))
        spread = f"were all {low}" if low == high else f"ranged from {low} to {high}"
        sentences.append(
            f"That is the {view.name(view.lead)[0].lower()}{view.name(view.lead)[1:]}; the {len(others)} models "
            f"tried {spread}."
        )
    if view.options.follow_up is None and error["estimate"] > 0 and view.stale().height:
        sentences.append("Shorter follow-up of recent cases would look the same, and was not ruled out.")
    return sentences


def _clearly_off(error: Row) -> bool:
    return error["low"] is not None and error["low"] * error["high"] > 0


def _ranking(view: View) -> list[str]:
    cohort = view.latest()
    before, now = view.measure("auc", TRAINING), view.measure("auc", LATER, cohort)
    if not (before and now):
        return []
    limits = "" if now["low"] is None else f" (interval: {span(now, percent)})"
    sentences = [
        f"Given one case with the outcome and one without, {view.tool} rated the first as riskier "
        f"{percent(before['estimate'])} of the time in the {view.earlier} period and {percent(now['estimate'])} of the "
        f"time in {cohort or view.span(LATER)}{limits}. A coin toss would manage 50%."
    ]
    if view.monitoring and where(view.tables["alerts"], check=AUC)["alert"].count():
        raised = view.alerts(AUC)
        for word, rows in (
            ("fell", raised.filter(pl.col("estimate") < 0)),
            ("rose", raised.filter(pl.col("estimate") > 0)),
        ):
            sentences += [f"This figure {word} by more than chance in {_cohorts(rows)}."] * bool(rows.height)
        sentences += ["No period's figure differs from the baseline's by more than chance."] * (not raised.height)
    return sentences


def _retraining(view: View) -> list[str]:
    keys = {"model": view.lead, "by": None, "metric": "overlap"}
    compared = view.of("ranks", against=RETRAINED, **keys)
    if not compared.height or not (compared := compared.drop_nulls("estimate")).height:
        return []
    row = compared.row(-1, named=True)
    sentences = [
        f"Of the quarter of {row['cohort'] or view.span(LATER)} cases that it rated riskiest, "
        f"{percent(row['estimate'])} would also be so rated by a model trained on those cases' own cohort."
    ]
    noise = view.one("ranks", against=NOISE, cohort=row["cohort"], **keys)
    if noise and noise["low"] is not None:
        reading = (
            "The agreement found is below that range, which suggests that the order has changed."
            if row["estimate"] < noise["low"]
            else "The agreement found is therefore not by itself a sign of drift."
        )
        sentences.append(
            f"Even with no change, two samples of these sizes would agree on about {percent(noise['estimate'])} "
            f"({span(noise, percent)}). {reading}"
        )
    methods = view.of("ranks", against=OTHER_METHOD, sample=TRAINING, metric="overlap")
    if methods.height and len(shares := methods["estimate"].drop_nulls()):
        agreed = " to ".join(dict.fromkeys(percent(share) for share in shares.sort()[[0, -1]]))
        sentences.append(f"Different models trained on the same cases agree on {agreed}.")
    return sentences


def _groups(view: View) -> list[str]:
    sentences, cohort = [], view.group_cohort()

    def then_and_now(row: Row) -> str:
        before = view.measure("overprediction", TRAINING, by=row["by"], group=row["group"])
        return too_far(row["estimate"]) + (f" (before, {too_far(before['estimate'])})" if before else "")

    errors = view.of("performance", model=view.lead, metric="overprediction", sample=LATER, cohort=cohort)
    for by in dict.fromkeys([*view.options.by, *filter(None, [view.options.high_risk])]):
        rows = where(errors, by=by).drop_nulls("low").sort("n", descending=True, maintain_order=True)
        if rows.height:
            shown = [f'for "{row["group"]}", {then_and_now(row)}' for row in rows.head(3).iter_rows(named=True)]
            which = "In the largest groups of" if rows.height > 3 else "By"
            sentences.append(f'{which} "{view.options.label(by)}", risks were: {"; ".join(shown)}.')
    raised = view.alerts(CALIBRATION).drop_nulls("by").unique(["by", "group"], maintain_order=True)
    if raised.height:
        several = raised["by"].n_unique() > 1 or len(sentences) > 1
        names = [f'"{view.who(row) if several else row["group"]}"' for row in raised.iter_rows(named=True)]
        sentences.append(
            f"The change is more than chance for {listed(names)}. A group not named may have changed as much, "
            "since change is harder to detect in a smaller group."
        )
    elif sentences:
        sentences.append("No single group's change is beyond chance; small groups' figures are rough.")
    if top := view.measure("overprediction", LATER, cohort, by=PREDICTED_RISK, group=TOP_QUARTILE):
        sentences.append(f"For those rated in the riskiest quarter, risks were {then_and_now(top)}.")
    return [f"These figures are for {cohort or view.span(LATER)}.", *sentences] if sentences else []


def _sources(view: View) -> list[str]:
    keys = {"predictors": next(iter(view.options.sets())), "sample": LATER, "cohort": None}
    total, mix, risk = (view.one("sources", source=source, **keys) for source in ("total", "mix", "risk"))
    if not (total and mix and risk):
        return []
    sentences = [
        f"Between the training period and the later cohorts, the outcome rate {_moved(total)}. A different mix of "
        f"people, as far as the predictors describe them, accounts for {_share(mix)}. A change in the rate among "
        f"people with the same recorded risk factors accounts for {_share(risk)}."
    ]
    raised = where(view.alerts(SLOPES), model=view.lead)
    if not raised.height:
        tested = where(view.tables["alerts"], check=SLOPES)["alert"].count()
        return sentences + ["There is no clear sign that the weights of the risk factors changed."] * bool(tested)
    terms = view.of("coefficients", **keys).filter(
        pl.col("p_holm") < 1 - view.options.level, pl.col("term") != "intercept"
    )
    clearest = listed(f'"{view.term(term)}"' for term in terms.sort("p")["term"].head(3))
    which = f", most clearly for {clearest}" if terms.height else ""
    return [
        *sentences,
        f"The weights of the risk factors changed too{which}, which a new base rate alone cannot repair.",
    ]


def _moved(row: Row) -> str:
    return f"{'rose' if row['estimate'] > 0 else 'fell'} by {number(100 * abs(row['estimate']), 1)} percentage points"


def _share(row: Row) -> str:
    return f"a {'rise' if row['estimate'] > 0 else 'fall'} of {number(100 * abs(row['estimate']), 1)} points"


def _scores_moved(view: View) -> list[str]:
    sentences = []
    raised = view.alerts(CATEGORY)
    if raised.height:
        row = where(raised, cohort=raised["cohort"][-1]).sort("p").row(0, named=True)
        before = view.one("categories", sample=TRAINING, cohort=None, category=row["category"])
        now = view.one("categories", cohort=row["cohort"], category=row["category"])
        sentences.append(
            "The outcome rate moved by more than chance in "
            f"{counted(raised['category'].n_unique(), 'category', 'categories')}."
        )
        if before and now:
            sentences.append(
                f'In category "{row["category"]}" it was {percent(before["estimate"])} in the baseline and '
                f"{percent(now['estimate'])} in {row['cohort']}."
            )
    elif where(view.tables["alerts"], check=CATEGORY)["alert"].count():
        sentences.append("No single category's outcome rate moved by more than chance.")
    before, now = (
        view.one("scores", sample=TRAINING, cohort=None),
        view.one("scores", sample=LATER, cohort=view.latest()),
    )
    if before and now:
        shifted = view.alerts(SCORES, SHARES)
        reading = (
            f"Scores shifted by more than chance in {_cohorts(shifted)}: either the people or the way they are scored "
            "changed. That alone does not make the tool wrong."
            if shifted.height
            else "No single period's shift in scores was beyond chance."
        )
        sentences.append(
            f"The average score was {number(before['estimate'])} in the baseline and {number(now['estimate'])} in "
            f"{now['cohort'] or view.span(LATER)}. {reading}"
        )
    return sentences


def _cohorts(rows: pl.DataFrame) -> str:
    names = rows["cohort"].drop_nulls().unique(maintain_order=True).to_list()
    return listed(names) if len(names) < 5 else f"{len(names)} periods from {names[0]} to {names[-1]}"


def _remedy(view: View) -> list[str]:
    if view.options.follow_up is None:
        return [
            "This was not tested. Replaying updates fairly needs to know how long each outcome took to become known, "
            "and no length of follow-up was given."
        ]
    chosen = view.one("remedies", model=view.lead, recommended=True)
    if not chosen:
        return []
    opening = (
        f"Each kind of update was replayed over {_cohorts(view.tables['backtest'])}, using only the outcomes known at "
        "the time."
    )
    if chosen["remedy"] == NOTHING:
        return [opening, "None did clearly better than doing nothing.", *_placed(view, NOTHING, None, "With no update")]
    unit = "cohort" if view.options.period == "year" else view.options.period
    often = f"before each new {unit}" if chosen["every"] == 1 else f"every {chosen['every']} {unit}s"
    sentences = [opening, f"{REMEDY_NAMES[chosen['remedy']]} {often} was the least work that did about as well as any."]
    stale = view.one("remedies", model=view.lead, remedy=NOTHING)
    if stale and stale["slope"] and chosen["slope"]:
        left, before = (too_far(100 * (1 / row["slope"] - 1)) for row in (chosen, stale))
        cured = chosen["slope_low"] is not None and chosen["slope_low"] <= 1 <= chosen["slope_high"]
        rest = "What is left is within chance." if cured else "Some of the gap would have remained."
        sentences.append(f"Risks would have been {left}, against {before} with no update. {rest}")
    updated = _placed(view, chosen["remedy"], chosen["every"], "With the update")
    return [*sentences, *_placed(view, NOTHING, None, "With no update"), *updated]


def _placed(view: View, remedy: str, every: int | None, opening: str) -> list[str]:
    keys = {"model": view.lead, "remedy": remedy, "every": every}
    above, below = (view.one("placements", side=side, **keys) for side in ("above", "below"))
    if not (above and below):
        return []

    def cases(row: Row) -> str:
        return (
            "no cases" if row["high"] == 0 else f"about {counted(round(row['estimate']), 'case')} ({span(row, count)})"
        )

    line = f"a risk of {percent(above['threshold'])}" if remedy == NOTHING else "that line"
    counts = (
        f"{opening}, {cases(above)} would have been wrongly rated at or above {line}, and {cases(below)} wrongly "
        "below it."
    )
    meaning = (
        '"Wrongly" means that cases rated alike had the outcome at a rate on the other side of that line. It does not '
        "count individuals who were rated high and had no such outcome."
    )
    return [counts, meaning] if remedy == NOTHING else [counts]
