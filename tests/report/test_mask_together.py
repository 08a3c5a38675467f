import polars as pl

from fairweigh.report.masking import Disclosure, Place, mask, mask_together
from fairweigh.report.suppression import Cell, Sum, exposed, suppress

GROUPS = {"groups": Disclosure(("by", "group"))}


def groups(by="race", **sizes):
    rows = [(None, None, sum(sizes.values())), *((by, group, n) for group, n in sizes.items())]
    return {"groups": pl.DataFrame(rows, schema=["by", "group", "n"], orient="row")}


def account(read, **lost):
    rows = [("Rows read", read, "read"), *((why, n, "dropped") for why, n in lost.items())]
    return {
        "rows": pl.DataFrame(
            [*rows, ("Rows used", read - sum(lost.values()), "used")], ["step", "n", "kind"], orient="row"
        )
    }


def hidden(tables, name="groups", key="group"):
    return set(tables[name].filter("masked")[key])


def test_a_count_hidden_at_one_site_is_hidden_at_a_second():
    sites = {"": groups(a=103, b=250, c=700), "x": groups(a=3, b=50, c=100), "y": groups(a=40, b=80, c=200)}
    sites["z"] = groups(a=60, b=120, c=400)
    masked = mask_together({Place("s", site): (tables, GROUPS) for site, tables in sites.items()}, 11)
    assert {place.site: hidden(tables) for place, tables in masked.items()} == {
        "": set(),
        "x": {"a", "b"},
        "y": {"a", "b"},
        "z": set(),
    }


def test_a_few_people_at_an_unreported_site_cannot_be_counted():
    sites = {"": groups(a=43, b=110), "x": groups(a=40, b=80), "failed": {}}
    masked = mask_together({Place("s", site): (tables, GROUPS) for site, tables in sites.items()}, 11)
    assert hidden(masked[Place("s", "x")]) == {"a", "b"}


def test_two_studies_that_name_a_column_differently_hide_the_same_people():
    parts = {Place("one"): (groups(a=3, b=50, c=90), GROUPS), Place("two"): (groups("ethnicity", b=50, d=200), GROUPS)}
    assert hidden(mask_together(parts, 11)[Place("two")]) == {"b", "d"}


def test_one_study_s_bands_do_not_give_away_another_s_scores():
    def table(column, sizes):
        frame = pl.DataFrame({column: list(sizes), "n": list(sizes.values())})
        return {"t": frame}, {"t": Disclosure((column,), splits=(column,))}

    scores, bands = table("score", {"0": 4, "1": 50, "2": 60, "3": 8}), table("band", {"0 to 1": 54, "2 to 3": 68})
    assert hidden(mask(*scores, 11), "t", "score") == {"0", "3"}
    together = mask_together({Place("score"): scores, Place("validate"): bands}, 11)
    assert hidden(together[Place("score")], "t", "score") == {"0", "1", "2", "3"}


def test_counts_of_one_that_pin_each_other_get_more_cover():
    """With a + x and b - x known, a and b can only move in opposite directions, and neither can fall below 1."""
    a, b, x, spare = Cell(1, ("a",)), Cell(1, ("b",)), Cell(30, ("x",)), Cell(40, ("spare",))
    sums = [Sum.of([Cell(71)], [a, x, spare]), Sum.of([x], [b, Cell(29, ("rest",))])]
    assert exposed({a, b, x}, sums, 2) == {a, b, x}
    cover = suppress({a, b}, sums, {a, b, x, spare}, 2)
    assert cover == {a, b, x, spare}
    assert exposed(cover, sums, 2) == set()


def test_a_small_loss_of_rows_is_hidden_with_the_rows_read():
    assert hidden(mask(account(100, blank=3), {}, 11), "rows", "step") == {"Rows read", "blank"}
    assert hidden(mask(account(100, blank=3, held=20), {}, 11), "rows", "step") == {"blank", "held"}


def test_a_loss_that_another_study_reveals_loses_its_reason_and_not_the_results():
    parts = {Place("all"): (account(100) | groups(a=40, b=60), GROUPS), Place("fewer"): (account(100, blank=3), {})}
    masked = mask_together(parts, 11)
    assert hidden(masked[Place("all")]) == set()
    assert masked[Place("fewer")]["rows"]["step"].to_list() == ["Rows read", "Rows used"]


def test_cover_for_a_crossed_table_does_not_spread_to_its_totals(real_data):
    import fairweigh as fw

    options = {"score": "decile_score", "outcome": "two_year_recid", "category": "score_text", "resamples": 0}
    auc = fw.validate(real_data("compas.csv"), by=["race", "sex"], intersections=True, **options).report.tables["auc"]
    assert auc.filter("masked")["by"].unique().to_list() == ["race × sex"]
