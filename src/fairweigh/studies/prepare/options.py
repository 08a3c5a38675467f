"""The options of `prepare`. What the tables hold, and the rules, are in the description that it reads."""

from fairweigh.studies.options import Labels, Options, option


class PrepareOptions(Options):
    by: Labels = option(
        "Groups to compare, such as race: columns of the assessments table, or of the bookings if there is none.", ()
    )
