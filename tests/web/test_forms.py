"""Forms follow the options' declaration, and errors find their field."""

import pytest

from fairweigh.errors import InputError
from fairweigh.instruments import load_instrument
from fairweigh.runner.demo import write_demo_data
from fairweigh.studies.catalog import QUESTIONS, options_of
from fairweigh.web import wording
from fairweigh.web.forms import study_form
from fairweigh.web.orders import Problem, entries_of, place_order, problems_of
from fairweigh.web.uploads import Uploads


@pytest.mark.parametrize("study", QUESTIONS)
def test_every_option_has_a_field(study):
    form = study_form(study, [], load_instrument("psa"))
    assert {field["name"] for field in form} == set(options_of(study).model_fields) - {"sheet"}
    assert all(field["hint"] and not (field["required"] and field["fold"]) for field in form)


def test_wording_is_only_for_options_that_exist():
    declared = {name for study in QUESTIONS for name in options_of(study).model_fields}
    assert set(wording.TITLES) | set(wording.BOXES) <= declared


def test_the_demos_options_pass_through_a_form_unchanged(tmp_path):
    uploads = Uploads(tmp_path)
    examples = write_demo_data(tmp_path / "demo")
    ids = {path.name: uploads.add(path.name, path.rename).id for path in list((tmp_path / "demo").rglob("*.*"))}
    for study, example in examples.items():
        order = place_order(study, ids[example.data.name], entries_of(study, example.options), uploads)
        checked = options_of(study).checked
        assert checked(order.values, study) == checked(order.given(), study) == checked(example.options, study)


def test_each_refused_option_gets_its_own_message():
    with pytest.raises(InputError) as refusal:
        options_of("drift").checked({"cohort": "year", "folds": "many"}, "drift")
    problems = problems_of("drift", str(refusal.value), refusal.value.option, None, {})
    assert {problem.field for problem in problems} == {"outcome", "train_until", "folds"}
    assert Problem("outcome", "This is needed.") in problems


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"outcome": "fta", "predictors": ["sex:Age"]}, "predictors"),
        ({"columns": {"age": ["AGE"]}}, "columns"),
        ({"outcome": "fta", "title": "age"}, None),
    ],
)
def test_a_faulty_column_is_traced_to_the_field_that_chose_it(values, field):
    assert problems_of("build", "Bad.", None, "age", values) == [Problem(field, "Bad.")]


@pytest.mark.parametrize(
    ("entries", "told"), [({"labels": ["fta="]}, "every box"), ({"threshold": ["3", "score=4"]}, "not both")]
)
def test_a_half_filled_row_is_never_dropped_silently(entries, told, tmp_path):
    uploads = Uploads(tmp_path)
    data = uploads.add("a.csv", lambda path: path.write_text("a\n1\n"))
    with pytest.raises(InputError, match=told):
        place_order("validate", data.id, {"score": ["score"], "outcome": ["fta"], **entries}, uploads)
