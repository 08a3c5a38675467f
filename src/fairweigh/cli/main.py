"""The `fairweigh` command. Each subcommand is loaded only when it is run."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from fairweigh import __version__
from fairweigh.errors import InputError
from fairweigh.studies.catalog import QUESTIONS

# Each is the function of that name in the module of that name.
TOOLS = {
    "demo": "Run every study on a simulated county, and write the report.",
    "inspect": "Show a file's columns, types, blanks and labels.",
    "init": "Write a study file to fill in, from a data file's columns.",
    "run": "Run a study file into one report.",
    "case": "Explain one person's score, risk or sentence.",
    "clemency": "Rank especially lengthy sentences by excess months, for review.",
    "instruments": "List the built-in instruments, show one, or export one to edit.",
    "app": "Open a page on this computer that runs any study.",
}


def build_app() -> App:
    app = App(
        name="fairweigh",
        help="Score, build, validate and audit the risk assessment instruments used in criminal justice.",
        version=__version__,
        help_format="plaintext",
        result_action="return_value",
    )
    for place, (name, question) in enumerate(QUESTIONS.items()):
        app.command(f"fairweigh.cli.studies:{name}", name=name, help=question, group="Questions", sort_key=place)
    for place, (name, purpose) in enumerate(TOOLS.items()):
        app.command(f"fairweigh.cli.{name}:{name}", name=name, help=purpose, group="Tools", sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Bad input ends with a message and exit code 2, never a traceback."""
    try:
        build_app()(arguments, exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except InputError as error:
        from fairweigh.cli.output import complain

        complain(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
