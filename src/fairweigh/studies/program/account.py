"""What the analysis cannot show, and how it was done."""

from collections.abc import Iterator

from fairweigh.report import words
from fairweigh.studies.program.wording import View, listed_terms

DISTANCES = {
    "paper": "the Euclidean distance after scaling each predictor to unit length among participants",
    "standardized": "the Euclidean distance after dividing each predictor by its standard deviation within the groups",
    "mahalanobis": "the Mahalanobis distance, with the covariance pooled within the groups",
    "propensity": "the difference in the fitted log odds of joining, which the standard error treats as known",
    "importance": "the standardized distance, with each predictor weighted by its importance",
}


def limits(view: View) -> Iterator[str]:
    if view.options.pilot:
        yield (
            "Whether the program works. Only participants' outcomes were observed, so there is no comparison group and "
            "no figure here is a causal effect."
        )
    yield (
        "Whether participants differed in ways that nobody recorded. Matching and weighting even out only the "
        "predictors given; a lottery would even out everything."
    )
    yield (
        "Whether the program would be run as well in other places, at a larger size, or for people who must take part."
    )
    yield (
        f"Anything beyond {view.outcome} as it was recorded. Records of arrest or conviction reflect policing and "
        "prosecution as well as conduct."
    )
    yield "What the program would do for any one person. These are averages."


def methods(view: View) -> Iterator[str]:
    options = view.options
    if options.pilot:
        quantity = (
            f"the {view.measure} of {view.outcome} that non-participants, and everyone, would have under the program"
        )
    else:
        quantity = f"the average effect on {'the treated' if options.effect_on == 'treated' else 'everyone'}"
    yield (
        f"The quantity estimated is {quantity}. Every method adjusts for {listed_terms(options.terms, options, 40)}, "
        "and assumes that these were fixed before the program and hold all that links joining with the outcome."
    )
    rules = [
        *(f"equal on “{options.label(column)}”" for column in options.exact),
        *(f"within {words.plain(most)} on “{options.label(column)}”" for column, most in options.calipers.items()),
        *([f"at a distance of at most {words.plain(options.caliper)}"] if options.caliper else []),
    ]
    nearest = "nearest neighbor" if options.neighbors == 1 else f"{options.neighbors} nearest neighbors"
    errors = "Otsu and Rai's linear form (2017), summed by person" if options.person else "Abadie and Imbens (2006)"
    yield (
        f"Matching finds each person's {nearest} in the other group, with "
        f"replacement, by {DISTANCES[view['design']['distance'].item()]}. Tied neighbors share the weight. "
        + (f"Matches must be {words.listed(rules)}. " if rules else "")
        + f"Standard errors follow {errors}. They do not allow for matches being imperfect; the bias correction "
        "(Abadie and Imbens, 2011) does, by linear regression."
    )
    models = "gradient-boosted trees" if options.learner == "boosting" else "regressions"
    yield (
        "Logistic weighting uses a model of who joined. Entropy balancing (Hainmueller, 2012) finds the most even "
        "weights that make the groups' averages equal. Outcome regression uses a "
        f"{'logistic' if view.binary else 'linear'} model of the outcome. Doubly robust estimation combines {models} "
        f"of both kinds, cross-fitted in {options.folds} folds, and is right in large samples if either is. These "
        f"methods have sandwich standard errors{' by person' * bool(options.person)}. Intervals use Student's t on "
        "the effective sample size."
    )
    yield (
        "Bounds under self-selection follow the marginal sensitivity model (Tan, 2006; Dorn and Guo, 2023). The parts "
        "of the adjustment come from a linear model of the outcome (Oaxaca, 1973)."
    )
