"""Each folder in tests/cases holds a small input with its right result, or the words that its refusal must have."""

import json
import re
from pathlib import Path

import pytest

import flawboard
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.audit_report import audit_report
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import open_tree
from flawboard_eval.scoring.task import task_named

CASES = sorted((Path(__file__).parents[2] / "cases").glob("*/case.json"))
IMPORTS = [file for file in CASES if (file.parent / "dataset").is_dir()]


@pytest.mark.parametrize("file", IMPORTS, ids=lambda file: file.parent.name)
def test_import(file):
    case = json.loads(file.read_text())
    with open_tree(file.parent / "dataset") as entries:
        report = audit_report(prepare(entries, Plan()), Plan(), task_named(case["task"]))
    right = case["audit"]
    assert not report.blocked
    assert report.images == right["images"]
    assert sum(split.defects for split in report.splits.values()) == right["labels"]
    if isinstance(right["classes"], int):
        assert len(report.classes) == right["classes"]
    else:
        assert sorted(report.classes) == sorted(right["classes"])


@pytest.mark.parametrize("file", [file for file in CASES if file not in IMPORTS], ids=lambda file: file.parent.name)
def test_case(file, request):
    case = json.loads(file.read_text())
    truth, predictions = (
        request.getfixturevalue("real_data") / path[5:] if path.startswith("real:") else file.parent / path
        for path in (case["truth"], case["predictions"])
    )
    flags = case.get("options", [])
    options = {name.removeprefix("--"): value for name, value in zip(flags[::2], flags[1::2], strict=True)}

    def scored():
        return flawboard.score(flawboard.load_truth(truth, case["task"], **options), predictions)

    if "refused" in case:
        with pytest.raises(flawboard.Refused) as refusal:
            scored()
        assert [pattern for pattern in case["refused"] if not re.search(pattern, str(refusal.value), re.I)] == []
    else:
        report = scored()
        assert {key: report.metrics[key] for key in case["metrics"]} == pytest.approx(case["metrics"], abs=1e-12)
        json.dumps(report.as_dict(), allow_nan=False)
