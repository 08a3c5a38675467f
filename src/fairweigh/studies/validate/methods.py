"""What a validation cannot show, and how it was done."""

from collections.abc import Iterator

from fairweigh.report.words import level_name, plain
from fairweigh.studies.study import Tables
from fairweigh.studies.validate.options import ValidateOptions


def limits(options: ValidateOptions) -> Iterator[str]:
    yield "A rate describes a group of past cases. It is not the chance that a particular person will do anything."
    yield (
        "Outcomes are what was recorded. An arrest is not a conviction, and a missed date is not flight. Where some "
        "groups are policed or recorded more closely, a score can match the records and still be unfair."
    )
    yield (
        "Outcomes exist only for people who were released, under whatever conditions they were given. The results do "
        "not show what detained people would have done, or what any other decision would have led to."
    )
    if not options.time:
        yield (
            "Cases were not adjusted for time at risk. Those that were open longer had more chances to have the "
            "outcome."
        )
    if not options.person:
        yield (
            "Each row was taken to be a different person. If people appear more than once, the intervals are too "
            "narrow."
        )
    yield "The results hold for this place and period. If the score was built on these same cases, they flatter it."


def methods(tables: Tables, options: ValidateOptions) -> Iterator[str]:
    clustered = " Standard errors, resamples and folds go by person." if options.person else ""
    bootstrap = (
        f" The bootstrap interval is bias-corrected, from {options.resamples:,} resamples." if options.resamples else ""
    )
    yield (
        f"Intervals are at {level_name(options.level)}.{clustered} The AUC's variance and its tests follow DeLong, "
        f"DeLong and Clarke-Pearson (1988).{bootstrap} The words for an AUC are those of Desmarais and Singh (2013): "
        "poor below 0.55, fair to 0.63, good to 0.70, and excellent above that. Rates have Wilson intervals, and "
        "gaps between rates have Newcombe's. Neighboring scores are pooled where they hold few people, or are too "
        "many to list."
    )
    if "auc_gaps" in tables:
        yield (
            "All comparisons between groups in AUC, error rates and rates at the same score form one family, "
            "adjusted by Holm's method, so that the chance of claiming any false difference is at most "
            f"{level_name(round(1 - options.level, 10))}. “No gap that matters” means that the whole interval lies "
            f"within {plain(100 * options.margin)} points of zero. A group is tested only if it has ten people with "
            "the outcome and ten without. Rates at the same score are compared by the Mantel-Haenszel risk "
            "difference, which assumes no shape for the score's effect. Every group is flagged at the same threshold."
        )
    if "over_time" in tables:
        yield (
            "Rates over time assume that the end of a case's follow-up says nothing about its risk, within its "
            "category."
        )
