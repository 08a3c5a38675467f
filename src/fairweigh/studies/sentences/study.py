"""The sentences study, put together."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.data.reading import Data
from fairweigh.notes import Note
from fairweigh.parallel import run_tasks
from fairweigh.report import words
from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.grouping import groupings, where
from fairweigh.studies.sentences import length_tables, risk_tables
from fairweigh.studies.sentences.model import SentenceModel
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.records import CAPPED, ROW, Records, read_records
from fairweigh.studies.sentences.stage_one import StageOne, fit_stage_one
from fairweigh.studies.sentences.stage_two import FEWEST_FOR_A_TERM, StageTwo, Terms, fit_stage_two
from fairweigh.studies.sentences.story import tell
from fairweigh.studies.study import Analysis, Study

MOST_R_HAT, MOST_GAP = 1.1, 0.02  # The gap is between chains' averages, in SDs of a sentence.


def analyze(data: Data, options: SentencesOptions) -> Analysis:
    """Flag the especially lengthy sentences, then model who gets them."""
    records = read_records(data, options)
    options, frame, level = records.options, records.frame, records.options.level
    Terms.learn(frame, options.irrelevant, np.arange(frame.height) < 1)  # Refuses too wide a design before long work.
    one = fit_stage_one(frame, options, np.random.SeedSequence(options.seed))
    terms = Terms.learn(frame, options.irrelevant, ~one.test)
    x, alphas = terms.matrix(frame), list(dict.fromkeys([options.alpha, *options.alphas]))
    fit = partial(fit_stage_two, one, terms, x, options)
    fits = run_tasks(fit, alphas, jobs=options.jobs, label="Fitting the lasso")
    two, cases = fits[0], length_tables.per_case(records, one, fits[0].flags)
    grouped = [name for name in (*columns_in(options.irrelevant), *options.by) if not frame[name].dtype.is_numeric()]
    tables = {
        "rows": records.rows,
        "setup": _setup(records, one),
        "factors": length_tables.factors_table(records, one),
        "fit": length_tables.fit_table(cases, level),
        "predicted": length_tables.predicted_table(cases),
        "bands": length_tables.bands_table(cases, level),
        "auc": risk_tables.auc_table(fits, one.test, level),
        "roc": risk_tables.roc_table(two, one.test),
        "risk_groups": risk_tables.groups_table(two, one.test, level),
        "rates": risk_tables.rates_table(
            two, groupings(frame.height, {name: frame[name] for name in grouped}), options
        ),
        "coefficients": risk_tables.coefficients_table(two, x, one.test, options),
        "traces": one.posterior.trace_table(),
        "diagnostics": one.posterior.diagnostics(),
    }
    if options.guideline:
        tables["positions"] = length_tables.positions_table(cases, level)
        tables["ranges"] = length_tables.shares(cases, ["guideline_min", "guideline_max"], level)
    notes = [*records.notes, *_notes(tables, two, options)]
    model = SentenceModel.of(records, one, two, tables)
    return Analysis(tables, notes, [records.source], _in_input_order(records, cases, two), model)


def _setup(records: Records, one: StageOne) -> pl.DataFrame:
    return pl.DataFrame({"federal": records.federal, "strata": len(one.strata)})


def _in_input_order(records: Records, cases: pl.DataFrame, two: StageTwo) -> pl.DataFrame:
    """A row for each row of the input. One that was left out has only its number and identifier."""
    source, case_id, groups = records.source, records.options.case_id, two.instrument.groups
    cases = cases.with_columns(
        records.frame[ROW],
        capped=records.frame[CAPPED],
        risk=two.risk,
        risk_group=pl.Series(groups, dtype=pl.Enum(groups)).gather(two.instrument.group(two.risk)),
    )
    every = pl.DataFrame({ROW: pl.int_range(source.height, eager=True), "row": source.row_numbers})
    every = every.with_columns(case_id=source.ids(case_id)) if case_id else every
    return every.join(cases, on=ROW, how="left", maintain_order="left").drop(ROW)


def _notes(tables: dict[str, pl.DataFrame], two: StageTwo, options: SentencesOptions) -> Iterator[Note]:
    if options.rule == "normal":
        yield Note(
            "normal_rule",
            "Thresholds come from a normal curve, as in the paper. Sentences are not normal, so the share flagged may "
            f"be far from {words.level_name(options.alpha)}, and may differ from one kind of case to another.",
        )
    if not two.fitted:
        yield Note(
            "too_few_flags", "There were too few flags or usable factors to fit stage two, so all risks are equal."
        )
    elif not any(two.instrument.coefficients):
        yield Note("no_signal", "No irrelevant factor helped to predict a flag, so all risks are equal.")
    if any(map(two.instrument.terms.rare, two.instrument.terms.design.levels)):
        yield Note(
            "rare_categories",
            f"Categories with fewer than {FEWEST_FOR_A_TERM} training cases get no weight of their own in stage two.",
        )
    # With many cases R-hat notices gaps of days between chains, so the gap must also be large enough to matter.
    chains = tables["traces"].group_by("chain").mean().select("mean", "sd").to_numpy()
    apart = np.ptp(chains, axis=0) > MOST_GAP * chains[:, 1].mean()
    if (apart & (tables["diagnostics"]["r_hat"].fill_null(np.inf).to_numpy() > MOST_R_HAT)).any():
        yield Note(
            "not_converged",
            f"The chains of trees do not fully agree (R-hat over {MOST_R_HAT}). Thresholds are calibrated afterward "
            "and the test figures stand as measured, but more sweeps would steady each case's expected sentence.",
        )
    bands = where(tables["bands"], sample="test").filter(pl.col("band").is_not_null() & (pl.col("n") >= 100))
    slack = 4 * (options.alpha * (1 - options.alpha) / pl.col("n")).sqrt() + options.alpha / 10
    uneven = bands.filter((pl.col("estimate") > options.alpha + slack) | (pl.col("reached") < options.alpha - slack))
    if uneven.height:
        yield Note(
            "uneven_flags",
            f"Among test cases, the share flagged is clearly off its target in these bands of months: "
            f"{words.listed(uneven['band'])}. Flags there should not be relied on.",
        )


STUDY = Study(
    "sentences",
    SentencesOptions,
    analyze,
    {
        **dict.fromkeys(("setup", "factors", "diagnostics"), OPEN),
        "bands": Disclosure(("sample", "band"), splits=("sample", "band")),
        "positions": Disclosure(("band", "position"), splits=("band", "position")),
        "fit": Disclosure(("sample", "metric"), splits=("sample",)),
        "predicted": Disclosure(("sample", "bin"), splits=(("sample", "bin"),)),
        "auc": Disclosure(("alpha", "sample"), splits=("sample",)),
        "roc": Disclosure(("sample", "fpr"), count=None, follows=(Follow.same("fit", "sample"),)),
        "risk_groups": Disclosure(("sample", "risk_group"), splits=(("sample", "risk_group"),)),
        "rates": Disclosure(("by", "label", "group")),
        "coefficients": Disclosure(
            ("term", "by", "group", "label", "reference"), count=None, follows=(Follow.same("rates", "by", "group"),)
        ),
        "traces": OPEN,
    },
    tell,
)
