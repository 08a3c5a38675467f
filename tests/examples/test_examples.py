import runpy
from pathlib import Path


def test_records_to_report(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["example", str(tmp_path)])
    ran = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "records_to_report.py"))
    assert ran["validated"].tables["auc"]["low"][0] > 0.55
    assert ran["validated"].tables["rows"]["n"][0] == ran["prepared"].cases.height
    assert [path.name for path in sorted(tmp_path.glob("*.html"))] == [
        "1-linking.html",
        "2-scores.html",
        "3-validation.html",
    ]
