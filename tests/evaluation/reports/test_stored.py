"""A report as JSON, and as the evidence file that its pages are drawn from."""

import json

import numpy as np
import pytest

from flawboard_eval.datasets.model import WHOLE, Instance
from flawboard_eval.refusals import Refused
from flawboard_eval.reports import stored
from flawboard_eval.reports.details import details_of
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.scoring.evaluation import evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.report import ClassFigures
from tests.evaluation.simulated import KINDS, truth_of


def explained(truth, predictions):
    return evaluate(truth, Submitted("", values=predictions), resamples=10, explain=True)[WHOLE]


def evidence_with(details, path):
    np.savez(path, details=np.frombuffer(json.dumps(details).encode(), np.uint8))
    return StoredEvidence(path)


def test_the_json_of_a_report_is_flat_records_and_columns():
    truth = truth_of("anomaly", [[Instance(0, (1, 1, 2, 2))], []])

    printed = json.loads(json.dumps(explained(truth, {0: 0.9, 1: 0.2}).as_dict()))

    keys = "task metrics intervals warnings counts subsets slices classes images curves confusion"
    assert list(printed) == keys.split()
    assert printed["classes"] == [{"subset": "", "name": "0", "image_auroc": 1, "images": 1}]
    assert printed["images"] == {"image": ["0.png", "1.png"], "score": [0.9, 0.2], "defective": [True, False]}
    assert printed["curves"] == [
        {"subset": "", "kind": "roc", "name": "images", "x": [0, 0, 1], "y": [0, 1, 1], "threshold": [None, 0.9, 0.2]}
    ]


def test_a_curve_without_thresholds_has_no_such_key():
    box = (1, 1, 2, 2)
    predictions = [{"image_id": 0, "category_id": 0, "score": 0.9, "bbox": box}]

    (curve,) = explained(truth_of("box", [[Instance(0, box)]]), predictions).as_dict()["curves"]

    assert list(curve) == ["subset", "kind", "name", "x", "y"]


@pytest.mark.parametrize("kind", KINDS)
def test_stored_evidence_reads_back_as_it_was_written(kind, tmp_path):
    scene = kind(np.random.default_rng(0), 20)
    report = explained(scene.truth, scene.model())
    with (tmp_path / "evidence").open("w+b") as file:
        stored.write(report, kind.metric, file)

    evidence = StoredEvidence(tmp_path / "evidence")

    assert evidence.details == details_of(report, kind.class_metric)
    assert (evidence.details.classes, evidence.images) == (report.classes, report.images.names)
    assert evidence.marks.totals() == report.explanation.marks.totals()


def test_details_are_read_under_the_names_of_the_first_release(tmp_path):
    written = {
        "classes": [{"subset": "Wood", "name": "knot", "ap": None, "truths": 0.0}],
        "curves": [{"subset": "Wood", "kind": "roc", "name": "pixels", "x": [0.0, 1.0], "y": [None, None]}],
        "confusion": [{"subset": "Wood", "classes": ["knot", "nothing"], "matrix": [[0, 0], [1, 0]]}],
        "tables": [{"key": "size", "title": "By size", "columns": ["Size", "Recall"], "rows": [["Small", None]]}],
        "unit": "boxes",
        "basis": "At 0.5.",
        "outcomes": {"found": 0},
        "format": 1,
        "figure": "ap",
    }

    details = evidence_with(written, tmp_path / "first.npz").details

    assert details.classes == [ClassFigures("Wood", "knot", {"ap": None, "truths": 0})]
    assert (details.operating_point, details.compared_figure) == ("At 0.5.", "ap")


def test_evidence_of_a_later_format_is_refused_whatever_it_holds(tmp_path):
    with pytest.raises(Refused, match="newer Flawboard"):
        _ = evidence_with({"format": 2, "classes": "otherwise"}, tmp_path / "later.npz").details
