"""What the study cannot show, and how it was done."""

from fairweigh.report import words
from fairweigh.studies.individual.view import View

SAMPLERS = {
    "independence": "Metropolis-Hastings draws with people's effects integrated out",
    "hamiltonian": "Hamiltonian Monte Carlo draws with people's effects integrated out",
    "surrogate": "Metropolis draws with people's effects summed out",
    "gibbs": "Gibbs draws",
}


def limits(view: View) -> list[str]:
    return [
        "No one's own risk is ever observed. The ranges come from a model in which each person has one lasting "
        "tendency; if people change over time, the true ranges for those with a history are wider than shown.",
        "A wide range does not make the prediction wrong as an average. It means that people with the same record "
        "differ in ways that the record does not show.",
        f"The outcome is {view.outcome} as recorded, and only for the cases in the file. People who were detained, or "
        "whose outcome is unknown, may differ.",
        "Anything lasting that is not a predictor counts as a difference between people, including where they live "
        "and how closely they are watched. It is not a measure of character.",
        "The estimate of how much people differ comes from those who return. It can be distorted if returning "
        "depends on a person's risk, or if a predictor counts the same past outcomes that the model uses as history.",
        "The study does not say what any condition of release would change, or what risk would justify detention.",
    ]


def methods(view: View) -> list[str]:
    options = view.options
    effects = (
        "normal, with standard deviation tau" if options.effects == "normal" else "a discrete mixture of 30 values"
    )
    known = f'its "{options.label(options.ended)}" date' if options.ended else "its own date"
    tool = (
        "The tool's categories stand for ranges cut midway between their training rates, and the same-sized groups "
        "divide the model's predictions in the categories' proportions"
        if view.groupings[0] == "tool"
        else "One grouping divides the model's predictions into equal shares"
    )
    return [
        "The model is the Bayesian probit regression of Lum, Dunson and Johndrow (2021), in which each person has a "
        f"lasting effect, here {effects}. The predictors are {words.listed(map(view.term, options.predictors))}. "
        "Priors are N(0, 9) for weights on standardized predictors, half-normal(0, 1) for tau, and for the mixture "
        "(the flexible shape) N(0, 1) values with Dirichlet(1/30) shares."
        + (" A category with only one outcome has a N(0, 1) prior." if options.priors == "guarded" else ""),
        f"It was fitted to cases whose outcomes were known before {view.holdout_from}. A later case's prediction (P*) "
        f"uses its predictors and the person's earlier outcomes, each counted only after {known}. P adds its own "
        f"outcome. Ranges are equal-tailed {view.level} credible intervals. Ranges and flags use P*, which could be "
        "known when a decision is made; the spread within groups and the chance of the right group use P.",
        f"{tool}; the clusters come from k-means. Intervals for rates and averages allow for people who appear more "
        "than once, and take the fitted model as given.",
        " ".join(
            f"With {row['effects']} effects, {row['draws']:,} {SAMPLERS[row['method']]} were worth at least "
            f"{row['ess']:,.0f} independent ones, with R-hat at most {row['r_hat']:.3f}."
            for row in view.tables["sampler"].iter_rows(named=True)
        ),
    ]
