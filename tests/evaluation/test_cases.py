"""Each folder in tests/cases holds a small input with its right result, or the words that its refusal must have."""

import json
import re
from pathlib import Path

import pytest

import flawboard

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/case.json"))


@pytest.mark.parametrize("file", CASES, ids=lambda file: file.parent.name)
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
