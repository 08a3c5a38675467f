"""The study's saved model: the posterior and how to word it. It holds no person's id or history."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from fairweigh.errors import InputError, some
from fairweigh.files import FilePath
from fairweigh.models.archive import Arrays, load_archive, save_archive
from fairweigh.models.probit.fitted import Fitted

KIND, FORMAT = "individual", 1


class About(BaseModel):
    """What a sheet for one person says about the model. `cautions` are worded, with small counts withheld."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    outcome: str
    labels: dict[str, str]
    yes_no: tuple[str, ...]
    holdout_from: str
    threshold: float = Field(gt=0, lt=1)
    level: float = Field(ge=0.5, lt=1)
    cautions: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class SavedModel:
    """`rare` names the weights that describe fewer than `min_cell` people, whose outcomes a file would give away."""

    fitted: Fitted
    about: About
    rare: tuple[str, ...] = ()
    min_cell: int = 0

    def save(self, path: FilePath, /) -> Path:
        if self.rare:
            raise InputError(
                f"The model was not saved: the weight of {some(self.rare, quote=True)} describes fewer than "
                f"{self.min_cell} people, and could give away their outcomes. Merge rare categories, or, for a model "
                "and report that will not be shared, run with --min-cell 0.",
                option="predictors",
            )
        header, arrays = self.fitted.stored()
        header["diagnostics"]["people_sampled"] = None
        return save_archive(path, KIND, FORMAT, {**header, "about": self.about.model_dump()}, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        def restore(header: dict[str, Any], arrays: Arrays) -> Any:
            return cls(Fitted.restore(header, arrays), About.model_validate(header["about"]))

        return load_archive(path, KIND, FORMAT, restore)
