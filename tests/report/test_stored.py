"""The JSON report and its loader."""

import json
from pathlib import Path

import pytest

from drykernel import InvalidInputError, Report
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import Session
from drykernel.core.spans import Span

STORED = Path(__file__).with_name("schema_1.json")


def only_fields_of(stored, written):
    """Fields may be added within a schema; none may be lost or changed."""
    if isinstance(stored, dict):
        return {key: only_fields_of(value, written[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [only_fields_of(*pair) for pair in zip(stored, written, strict=True)]
    return written


def test_a_stored_report_loads_and_is_written_back_whole():
    report = Report.load(STORED)
    assert (report.verdict, report.checked.launches, report.errors[0].locations[0].line) == ("faults", 2, 14)
    stored = json.loads(STORED.read_text())
    assert only_fields_of(stored, {**json.loads(report.to_json()), "version": "0.1.0"}) == stored


def test_added_fields_are_skipped(tmp_path):
    document = json.loads(STORED.read_text())
    for part in (document, document["options"], document["findings"][0]):
        part["from_the_future"] = 1
    (tmp_path / "newer.json").write_text(json.dumps(document))
    assert Report.load(tmp_path / "newer.json").text() == Report.load(STORED).text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"schema": 2}', "has report schema 2"),
        ('{"schema": 1}', "has no field"),
        ("[]", "is not a drykernel report"),
        ('{"schema": 1, "verd', "is not a drykernel report"),
    ],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InvalidInputError, match=message):
        Report.load(tmp_path / "other.json")


def test_paths_under_the_current_directory_are_relative(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    files = [f"{tmp_path}/here/./sub/a.py", f"{tmp_path}/here2/b.py"]
    session = Session()
    session.report(Finding(Kind.RACE, Severity.ERROR, "", tuple(Location(Span(file, 1)) for file in files)))
    locations = json.loads(Report(session).to_json())["findings"][0]["locations"]
    assert [at["file"] for at in locations] == ["sub/a.py", files[1]]
