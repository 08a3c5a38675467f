"""One page on one client, before or after sentencing, from a saved model."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from fairweigh import __version__
from fairweigh.files import FilePath
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.report.blocks import Block, Document, Finding, Table, Text
from fairweigh.studies.fields import Field
from fairweigh.studies.sentences.answers import Client, Value, fields_for, read_client
from fairweigh.studies.sentences.federal_codes import LIFE
from fairweigh.studies.sentences.like_cases import Forecast
from fairweigh.studies.sentences.model import About, SentenceModel
from fairweigh.studies.sentences.records import NO_MINIMUMS

MOST_FACTORS = 5
FLATTENING = 0.346  # How averaging over other terms flattens a log odds ratio (Zeger, Liang and Albert, 1988).


@dataclass(frozen=True)
class Assessment:
    """The numbers on the sheet. `low` to `high` holds the middle 80% of like cases."""

    expected: float
    sd: float
    low: float
    median: float
    high: float
    threshold: float
    stratum: int
    risk: float
    risk_group: str
    sentence: float | None = None
    flagged: bool | None = None
    share_shorter: float | None = None
    share_longer: float | None = None


def case_fields(path: FilePath) -> tuple[Field, ...]:
    """What a saved model can be told about a client."""
    return fields_for(SentenceModel.load(path))


def case_sheet(path: FilePath, answers: Mapping[str, object]) -> Document:
    """The sheet. Its numbers are in the tables `case`, `factors` and `comparable`."""
    model = SentenceModel.load(path)
    client, about = read_client(model, answers), model.about
    shifts = _shifts(model, client)
    found = _assess(model, client, _chance(model, shifts))
    factors = pl.DataFrame({"term": shifts.keys(), "odds_ratio": np.exp(list(shifts.values()))})
    comparable = _comparable(model, client, found.stratum)
    given = "; ".join(f"{_label(about, name)}: {_worded(about, name, value)}" for name, value in client.values.items())
    blocks: tuple[Block, ...] = (
        *_placement(about, client, found),
        _range(about, found),
        _risk(model, found, told=bool(shifts)),
        _comparable_table(about, comparable),
        *_factor_table(about, client, shifts),
        *_notes(model, client, comparable),
        Text(f"Facts given. {given}."),
        Text(
            "Especially lengthy means unusual, not unlawful, and a usual sentence need not be a just one. Like cases "
            "are alike only in the relevant facts above; one that the data omit can look like disparity. The risk is "
            "that of receiving a long sentence. It says nothing about this person's conduct or chance of reoffending."
        ),
    )
    subtitle = f"Measured against {words.counted(about.cases, 'sentence')}"
    subtitle += "" if about.source == "The data" else f" in {about.source}"
    tables = {"case": pl.DataFrame([asdict(found)]), "factors": factors, "comparable": comparable}
    provenance = {"study": "case", "version": __version__, "answers": client.values}
    return Document(
        "This sentence among like cases" if found.sentence is not None else "What like cases have received",
        subtitle,
        blocks,
        tables,
        provenance,
    )


def _assess(model: SentenceModel, client: Client, risk: float) -> Assessment:
    about, rules, like, instrument = model.about, model.posterior.rules, model.yardstick.like, model.instrument
    schema = {one.name: pl.String if one.levels else pl.Float64 for one in rules.predictors}
    codes = rules.codes(pl.DataFrame([{name: client.values[name] for name in schema}], schema=schema))
    expected, sd, _ = model.posterior.moments(codes).T
    if about.rule != "normal":
        expected = expected.clip(like.sentences.min(), like.sentences.max())
    forecast, cap = Forecast(model.strata.of(codes), expected, sd), about.cap or np.inf
    least = np.maximum(model.yardstick.usual.of(codes), float(client.values.get(about.statutory_minimum or "") or 0))
    threshold = float(model.yardstick.threshold(forecast, least, about.alpha)[0])
    low, median, high = (min(float(like.quantile(forecast, share)[0]), cap) for share in (0.1, 0.5, 0.9))
    placed: tuple = ()
    if client.sentence is not None:
        months = np.array([min(client.sentence, cap)])
        at_least, longer = (float(like.share_above(forecast, months, or_equal=equal)[0]) for equal in (True, False))
        placed = (
            client.sentence,
            bool(months[0] > threshold),
            (1 - at_least) * (months[0] > 0),
            longer * (months[0] < cap),
        )
    group = instrument.groups[instrument.group(np.array([risk]))[0]]
    stratum = int(forecast.stratum[0]) + 1
    return Assessment(float(expected[0]), float(sd[0]), low, median, high, threshold, stratum, risk, group, *placed)


def _shifts(model: SentenceModel, client: Client) -> dict[str, float]:
    """What each term adds to the log odds, against the average training case. A term not fully given adds nothing."""
    instrument, terms = model.instrument, model.instrument.terms
    row: dict[str, Value] = {**{name: levels[0] for name, levels in terms.design.levels.items()}, **terms.medians}
    for name in row.keys() & client.values.keys():
        value = client.values[name]
        row[name] = float(np.clip(value, *model.about.ranges[name])) if isinstance(value, float) else value
    x = terms.matrix(pl.DataFrame([row])).toarray()[0]
    shifts: dict[str, float] = {}
    for parts, shift in zip(terms.parts, (x - instrument.means) * instrument.coefficients, strict=True):
        if all(client.values.get(name) is not None for name, _ in parts):
            shifts[_term(parts)] = shifts.get(_term(parts), 0.0) + float(shift)
    return shifts


def _chance(model: SentenceModel, shifts: dict[str, float]) -> float:
    """The risk, averaged over the terms that were not given.

    The average case's risk is below the average risk. The gap between their log odds is made up in proportion to the
    variance of the terms not given, which is exact with all of them or none.
    """
    instrument = model.instrument
    weights, terms = (
        np.array(instrument.coefficients),
        np.array([_term(parts) for parts in instrument.terms.parts], str),
    )
    means, squares = weights * instrument.means, weights**2 * instrument.squares
    # A case is in at most one of a term's columns, so their products vanish.
    variances = {
        term: max(squares[terms == term].sum() - means[terms == term].sum() ** 2, 0) for term in np.unique(terms)
    }
    unknown = sum(variance for term, variance in variances.items() if term not in shifts)
    center = instrument.intercept + means.sum()
    gap = (logit(model.about.flagged) - center) * unknown / sum(variances.values()) if unknown > 0 else 0
    return float(expit(center + gap + sum(shifts.values()) / np.sqrt(1 + FLATTENING * unknown)))


def _term(parts: tuple[tuple[str, str | None], ...]) -> str:
    return ":".join(name for name, _ in parts)


def _comparable(model: SentenceModel, client: Client, stratum: int) -> pl.DataFrame:
    about, months = model.about, model.yardstick.like.sentences_in(stratum - 1)
    values = tuple(client.values[name] for name in about.comparable)
    same = next((one.model_dump(exclude={"values"}) for one in about.comparables if one.values == values), {})
    wider = {"n": len(months), "mean": months.mean(), "median": np.median(months), "imprisoned": np.mean(months > 0)}
    return pl.DataFrame([{"cases": "same", **dict.fromkeys(wider), **same}, {"cases": "stratum", **wider}])


def _label(about: About, name: str) -> str:
    return about.labels.get(name, name)


def _worded(about: About, name: str, value: Value) -> str:
    if name in about.yes_no and value is not None:
        return "yes" if value else "no"
    if isinstance(value, float):
        return "life" if about.federal and value == LIFE else words.plain(value)
    return "unknown" if value is None else value


def _months(value: float) -> str:
    """To two decimals where they are the sentence's own, as in a year and a day."""
    return words.plain(round(value, 2 if abs(value - round(value, 2)) < 1e-9 else 1))


def _about(share: float) -> str:
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"about {words.percent(share)}"


def _against_range(about: About, client: Client, months: float) -> str:
    low, high = (client.values.get(name) for name in about.guideline or ("", ""))
    if not (isinstance(low, float) and isinstance(high, float)):
        return ""
    side = "below" if months < min(low, about.cap or np.inf) else "above" if months > high else "within"
    return f" It is {side} the guideline range."


def _placement(about: About, client: Client, found: Assessment) -> Iterator[Finding]:
    if found.sentence is None or found.share_shorter is None or found.share_longer is None:
        return
    counted = min(found.sentence, about.cap or np.inf)
    subject = f"{_months(counted)} months" + (
        " (the cap, at which life and longer terms count)" if counted == about.cap else ""
    )
    verdict = "Not by this measure."
    if found.flagged:
        verdict = f"Yes, by {_months(counted - found.threshold)} months."
    shorter = f", and shorter than {_about(found.share_longer)}" if found.share_longer else ""
    longer = _about(found.share_shorter) if found.share_shorter else "none"
    yield Finding(
        "Is this sentence especially lengthy?",
        f"{verdict} A sentence of {subject} is longer than {longer} of like cases' sentences{shorter}."
        + _against_range(about, client, counted),
    )


def _range(about: About, found: Assessment) -> Finding:
    meaning = (
        f"longer than {words.level_name(1 - about.alpha)} of like cases"
        if about.rule != "normal"
        else "by the normal rule"
    )
    flag = f"More than {_months(found.threshold)} months is especially lengthy: {meaning}."
    if found.threshold >= (about.cap or np.inf):
        flag = "So many like cases get life or its equal that no sentence counts as especially lengthy."
    return Finding(
        "What do like cases receive?",
        f"About {words.count(max(found.expected, 0))} months on average. Roughly eight in ten or more receive "
        f"{_months(found.low)} to {_months(found.high)} months, and the median is {_months(found.median)}. {flag}",
    )


def _risk(model: SentenceModel, found: Assessment, *, told: bool) -> Finding:
    about, groups = model.about, model.instrument.groups
    question = "What is the risk of receiving an especially lengthy sentence?"
    overall = words.percent(about.flagged)
    if found.threshold >= (about.cap or np.inf):
        return Finding(question, "It does not apply, since no sentence in such a case counts as one.")
    if len(groups) == 1:
        return Finding(
            question, f"{overall}, as for everyone. No legally irrelevant factor predicted it in these data."
        )
    if not told:
        return Finding(question, f"{overall} for all cases. No legally irrelevant factor was given for this person.")
    place = groups.index(found.risk_group)
    text = (
        f"An estimated {words.percent(found.risk)}, from legally irrelevant factors alone, against {overall} for all "
        f'cases. That is risk group {place + 1} of {len(groups)} ("{found.risk_group}").'
    )
    if (seen := about.groups[place]).estimate is not None:
        limits = words.span(seen.model_dump(), words.percent)
        text += " Of the test cases in that group,"
        text += f" {words.percent(seen.estimate)} got one (interval {limits}), which is the firmer figure."
    if about.auc.estimate is not None and about.baseline is not None:
        text += f" The model's test AUC is {words.number(about.auc.estimate)},"
        text += f" where chance would give {words.number(about.baseline)}."
    return Finding(
        question, text + " It does no better than chance, so do not rely on this risk." * (not about.beats_baseline)
    )


def _comparable_table(about: About, comparable: pl.DataFrame) -> Table:
    same = "Same " + words.listed(
        _label(about, name).lower() if about.federal else _label(about, name) for name in about.comparable
    )
    rows = []
    for title, row in zip(
        (same, "The pool of like cases behind the threshold"), comparable.iter_rows(named=True), strict=True
    ):
        if row["n"] is None:
            rows.append((title, f"fewer than {about.min_cell}" if about.min_cell > 1 else "0", *[words.UNDEFINED] * 3))
        else:
            months = (words.number(row[name], 1) for name in ("mean", "median"))
            rows.append((title, words.count(row["n"]), *months, words.percent(row["imprisoned"])))
    header = ("Cases", "Count", "Mean months", "Median months", "Sent to prison")
    caption = "Probation is 0 months. Unlike the figures above, these are not adjusted to the client's other factors."
    return Table("Comparable cases", header, tuple(rows), (False, *[True] * 4), caption)


def _factor_table(about: About, client: Client, shifts: dict[str, float]) -> Iterator[Table]:
    rows = []
    for term, shift in sorted(shifts.items(), key=lambda item: -abs(item[1]))[:MOST_FACTORS]:
        if abs(shift) >= 0.01:
            facts = (f"{_label(about, name)}: {_worded(about, name, client.values[name])}" for name in term.split(":"))
            effect = f"{'raises' if shift > 0 else 'lowers'} them by {words.percent(abs(np.expm1(shift)))}"
            rows.append((" with ".join(facts), effect))
    if rows:
        yield Table(
            "The factors behind the risk", ("Factor", "Odds, against the average case"), tuple(rows), (False, False)
        )


def _notes(model: SentenceModel, client: Client, comparable: pl.DataFrame) -> Iterator[Note]:
    about, terms = model.about, model.instrument.terms
    if about.federal and not about.statutory_minimum:
        yield NO_MINIMUMS
    if comparable["n"][0] is None:
        yield Note(
            "few_comparable", "Few or no cases match this one, so the figures rest on cases that differ from it."
        )
    if absent := [_label(about, name) for name in terms.design.columns if client.values.get(name) is None]:
        yield Note("not_given", f"Not given, so the risk is averaged over: {words.listed(absent)}.")
    for name, value in client.values.items():
        if (
            isinstance(value, float)
            and name in about.ranges
            and value != (nearest := np.clip(value, *about.ranges[name]))
        ):
            text = (
                f"{_label(about, name)} is outside the data, and is treated as {_worded(about, name, float(nearest))}."
            )
            yield Note("out_of_range", text)
        if value in terms.rare(name):
            text = f'{_label(about, name)}: too few cases are "{value}" for it to have a weight of its own.'
            yield Note("rare_category", text)
