"""The options of `score`."""

from fairweigh.studies.options import Column, Columns, File, Labels, Options, option


class ScoreOptions(Options):
    instrument: File = option(
        "A built-in instrument (cpat-r, cpat-r-pilot, psa, vprai-r), or an instrument's .toml file."
    )
    columns: dict[str, Columns] = option(
        "The column that answers each question, where their names differ, as in age=Age. "
        "Give a yes/no question several columns, and a yes in any of them counts.",
        {},
    )
    unanswered: Labels = option("Questions that the file does not answer. They are blank for everyone.", ())
    recorded: dict[str, Column] = option(
        "Scores to audit: each scale with the column that the agency recorded it in, as in fta=FTAScore.", {}
    )
    keep: Columns = option("Columns to copy beside the scores, such as a case number.", ())

    def columns_needed(self) -> list[str] | None:
        from fairweigh.instruments import load_instrument

        asked = [question.name for question in load_instrument(self.instrument).questions]
        own = [name for name in asked if name not in self.columns and name not in self.unanswered]
        # With no column to read, the rows still have to be counted.
        return [*own, *(super().columns_needed() or ())] or None
