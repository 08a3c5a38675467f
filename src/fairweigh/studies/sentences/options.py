"""The options of the sentences study."""

from typing import Literal, Self

from pydantic import model_validator

from fairweigh.studies.options import Column, Columns, Numbers, Options, option
from fairweigh.studies.sentences import federal_codes


class SentencesOptions(Options):
    """Which sentences are especially long, and who gets them?"""

    sentence: Column | None = option("Months of prison, with 0 for none. A federal file needs no name.", None)
    relevant: Columns = option("Factors that may lawfully bear on a sentence. A federal file has its own list.", ())
    irrelevant: Columns = option(
        "Factors that should not bear on a sentence, with a:b for an interaction. A federal file has its own list.", ()
    )
    alpha: float = option("The share to flag: 0.1 flags sentences longer than 90% of like cases.", 0.1, ge=0.01, le=0.5)
    by: Columns = option("Further groups, such as the judge, whose rates are reported but not modeled.", ())
    guideline: Columns = option("The guideline range's minimum and maximum, in months.", ())
    statutory_minimum: Column | None = option("The least lawful sentence, which is never flagged.", None)
    categorical: Columns = option("Factors whose numbers are codes for categories.", ())
    case_id: Column | None = option("An identifier to carry into the rows per case.", None, advanced=True)
    comparable: Columns = option("The relevant factors that a client's comparable cases share.", (), advanced=True)
    cap: float | None = option("Count longer sentences as this long. 540 for federal files.", None, advanced=True, gt=0)
    preset: Literal["auto", "federal", "none"] = option(
        "Read the Sentencing Commission's codes. By default, where the file has its column names.", "auto"
    )
    rule: Literal["calibrated", "normal"] = option(
        "Take thresholds from like cases' sentences, or from a normal curve as the paper does.",
        "calibrated",
        advanced=True,
    )
    alphas: Numbers = option("Further shares to flag, each with its own AUC.", (0.1, 0.15, 0.2, 0.25), advanced=True)
    test_share: float = option("Share of the cases held out for testing.", 0.2, advanced=True, ge=0.05, le=0.5)
    folds: int = option("Folds that choose the lasso's penalty.", 10, advanced=True, ge=2, le=50)
    sweeps: int = option("Sweeps of each chain of trees, half of them burn-in.", 2000, advanced=True, ge=40, le=200_000)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        self.require(len(self.guideline) in (0, 2), "guideline takes two columns: minimum, then maximum.", "guideline")
        self.require(all(0.01 <= one <= 0.5 for one in self.alphas), "alphas must be from 0.01 to 0.5.", "alphas")
        self.require(len(self.alphas) <= 20, "alphas takes at most 20 values.", "alphas")
        return self

    def columns_needed(self) -> list[str]:
        """Those named, and any that the federal preset may use."""
        return [*(super().columns_needed() or ()), *(() if self.preset == "none" else federal_codes.COLUMNS)]
