import tomllib
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairweigh import InputError
from fairweigh.instruments import (
    builtin_names,
    instrument_toml,
    load_instrument,
    parse_instrument,
    save_instrument,
    score_answers,
)
from fairweigh.instruments.file import instrument_path
from fairweigh.studies.score.sheet import scoring_sheet

STORED = Path(__file__).parents[1] / "stored" / "instrument-1.toml"


def test_the_stored_file_scores_as_worked_by_hand():
    people = pl.DataFrame(
        [
            ("F", "felony", 1, 2.0, "no", "yes"),
            ("M", "felony", 1, 2.0, "no", None),
            ("male", "misdemeanor", 4, 2.01, "yes", "yes"),
            ("M", "felony", 2, 0.49, "yes", "yes"),
            (None, None, 4, 5.0, "no", "yes"),
            ("F", "felony", 0, 1.0, "yes", "yes"),
        ],
        schema=["sex", "charge", "priors", "years_clean", "warrant", "phone"],
        orient="row",
    )
    found = score_answers(load_instrument(STORED), people)
    shown = ["appearance", "appearance_category", "arrest", "arrest_category", "overall", "recommendation"]
    assert found.select(shown).rows() == [
        (25, "low", 0.3, "low", "low", "release"),
        (22, "low", 0.3, "medium", "medium", "release"),
        (17, "medium", 0.1, "low", "medium", "release"),
        (15, "high", 1.1, "high", "high", None),
        (None, None, 0.1, "low", None, "release"),
        (None,) * 6,
    ]
    assert found.select("appearance_low", "appearance_high").row(4) == (21, 23)
    assert found["problem"][5] == "A warrant with no prior case"
    assert found["appearance_category"].dtype.categories.to_list() == ["low", "medium", "high"]


@pytest.mark.parametrize("source", [*builtin_names(), STORED])
def test_a_saved_instrument_is_the_same(source, tmp_path):
    instrument = load_instrument(source)
    assert load_instrument(save_instrument(instrument, tmp_path / "copy.toml")) == instrument


@given(st.text(min_size=1, max_size=20))
def test_any_name_is_written_as_text(name):
    name += '\x1b"]\n[x'
    scale = {"name": "s", "items": [{"name": "i", "when": {name: "yes"}, "points": 0.1}]}
    instrument = parse_instrument({"format": 1, "name": name, "questions": [{"name": name}], "scales": [scale]})
    assert parse_instrument(tomllib.loads(instrument_toml(instrument))) == instrument


def test_the_matrix_that_the_psa_file_offers_can_be_switched_on():
    head, _, tail = instrument_path("psa").read_text().partition("# [matrix]")
    assert parse_instrument(tomllib.loads(head + "[matrix]" + tail.replace("# ", ""))).matrix.rows == "fta"


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        ("psa", "from = 23, p", "from = 24, p", 'scale "nca": item "age": there is a gap where age is 23\\.'),
        ("psa", "from = 23, p", "from = 22, p", 'item "age": bands 1 and 2 overlap where age is 22\\.'),
        ("psa", "from = 23, p", "from = 23, to = 5, p", "band 2: no answer falls in it"),
        ("psa", "{ to = 22,", "{ upto = 22,", 'scales.2.items.1.bands.1.upto" is not a known key. Did you mean "to"'),
        ("psa", "from = 9, to = 13", "from = 9, to = 12", 'scale "nca": scaled: there is a gap at a score of 13'),
        ("psa", "{ is = 7, score = 6", "{ is = 7, score = 2", "must not fall"),
        ("psa", 'question = "older_fta"', 'question = "old_fta"', 'Did you mean "older_fta"'),
        ("psa", 'name = "nca"', 'name = "fta_raw"', 'more than one result is named "fta_raw"'),
        ("psa", 'question = "older_fta"', 'question = "age"', '"points" alone go with a yes/no question'),
        ("psa", "format = 1", "format = 2", "later fairweigh"),
        ("psa", "format = 1", "", '"format" is required'),
        ("psa", "points = 3", "points = nan", "finite"),
        ("cpat-r", "from = 8,", "from = 7,", 'categories: "1", "2" overlap at a score of 7'),
        ("cpat-r", 'name = "3"', 'name = "1"', "do not keep to one order"),
        ("cpat-r", 'is = "felony"', 'is = "felonie"', 'Did you mean "felony"'),
        ("cpat-r", 'felony = ["F"]', 'felony = ["M"]', '"M" stands for two'),
        (STORED, "{ above = 2,", "{ from = 2,", "overlap where years_clean is 2\\."),
        (STORED, "{ below = 0.5,", "{ to = 0.4,", "gap where years_clean is over 0.4 to under 0.5"),
        (STORED, "otherwise = 0", "", "gap where charge is misdemeanor and priors is 0"),
        (STORED, "from = 1, name", "from = 1.05, name", "categories where sex is male: there is a gap"),
        (STORED, 'if_blank = "no"', 'if_blank = "maybe"', '"if_blank" must be yes or no'),
        (STORED, '"supervise", ""]', '"supervise"]', 'matrix: row "high" has 2 cells'),
        (STORED, 'header = ["low", ', 'header = ["lo", ', '"header" must name each level'),
        (STORED, '{ to = 16, name = "high"', '{ to = 16, name = "top"', "overall: its scales must use the same levels"),
    ],
)
def test_faults_are_refused_with_their_place(source, old, new, message, tmp_path):
    text = instrument_path(source).read_text()
    assert old in text
    (path := tmp_path / "mine.toml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        load_instrument(path)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match='Did you mean "vprai-r"'):
        load_instrument("vprai")


def test_a_rule_over_too_many_questions_is_refused():
    names = [f"q{number}" for number in range(40)]
    scale = {"name": "s", "items": [{"name": "all", "when": dict.fromkeys(names, "yes"), "points": 1}]}
    with pytest.raises(InputError, match="limit of 200,000 combinations"):
        parse_instrument({"format": 1, "name": "x", "questions": [{"name": n} for n in names], "scales": [scale]})


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_file_is_refused_or_usable(data):
    content = tomllib.loads(STORED.read_text())
    holder, key = data.draw(st.sampled_from(list(places(content))))
    value = data.draw(
        st.sampled_from([None, "", "x", "sex", 0, -1, 0.5, 1e12, 1e300, True, [], {}, [1, "a"], {"to": 1}])
    )
    if value is None:
        del holder[key]
    else:
        holder[key] = value
    try:
        instrument = parse_instrument(content)
    except InputError:
        return
    assert scoring_sheet(instrument).blocks
    blanks = pl.DataFrame({question.name: [None] for question in instrument.questions})
    assert score_answers(instrument, blanks).height == 1
