"""One class for each image, against scikit-learn."""

import csv
import io
import math
from dataclasses import replace

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn import metrics as reference

import flawboard
from flawboard_eval.comparing.intervals import clopper_pearson
from flawboard_eval.datasets.model import WHOLE, Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.scoring.evaluation import evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS
from tests.datasets import save, zipped

NAMES = ["crack", "oil stain", "good"]
TRUE = [0, 0, 1, 2, 2]
PROBABILITIES = [[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8], [0.0, 0.25, 0.75], [0.6, 0.1, 0.3]]


def dataset_of(true, names=NAMES, subset=""):
    """The last of the names is that of defect-free images."""
    labels = [Labels() if index == len(names) - 1 else Labels(kind=int(index)) for index in true]
    samples = [Sample(subset, "test", f"part{id:03}.png", id, 8, 8, labels[id]) for id in range(len(true))]
    return Dataset("", [Subset(subset, [Category(id, name) for id, name in enumerate(names[:-1], 1)])], samples)


def truth_of(true, names=NAMES):
    return flawboard.Truth(dataset_of(true, names), TASKS["classification"])


def as_csv(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *([f"part{id:03}.png", *row] for id, row in enumerate(rows))])
    return text.getvalue()


def random_case(seed):
    """Classes of unequal size, and probabilities in sixteenths, so that ties and zeros are common."""
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(2, 7))
    true = np.append(np.arange(classes), rng.choice(classes, rng.integers(5, 150), p=rng.dirichlet(np.ones(classes))))
    leaning = [rng.dirichlet(1 + 2 * np.eye(classes)[index]) for index in true]
    probability = np.array([rng.multinomial(16, chances) for chances in leaning]) / 16
    names = [*"abcdef"[: classes - 1], "good"]
    columns = {"image_id": np.arange(len(true))} | dict(zip(names, probability.T, strict=True))
    return truth_of(true, names), true, probability, columns


def expected_metrics(true, probability, weights=None):
    predicted = probability.argmax(axis=1)
    good = probability.shape[1] - 1
    chances = probability[:, 1] if good == 1 else probability
    rejections = reference.confusion_matrix(true != good, predicted != good, sample_weight=weights, normalize="true")
    return {
        "balanced_accuracy": reference.balanced_accuracy_score(true, predicted, sample_weight=weights),
        "accuracy": reference.accuracy_score(true, predicted, sample_weight=weights),
        "macro_f1": reference.f1_score(true, predicted, average="macro", sample_weight=weights),
        "log_loss": reference.log_loss(true, probability, sample_weight=weights),
        "macro_auroc": reference.roc_auc_score(true, chances, multi_class="ovr", sample_weight=weights),
        "escape_rate": rejections[1, 0],
        "overkill_rate": rejections[0, 1],
    }


@pytest.mark.parametrize("seed", range(20))
def test_every_figure_equals_scikit_learns(seed):
    truth, true, probability, columns = random_case(seed)
    report = flawboard.score(truth, columns, resamples=0)
    assert report.metrics == pytest.approx(expected_metrics(true, probability), abs=1e-12)
    predicted = probability.argmax(axis=1)
    assert report.confusion[0].matrix == reference.confusion_matrix(true, predicted).tolist()
    by_class = reference.precision_recall_fscore_support(true, predicted, zero_division=0)
    aurocs = [reference.roc_auc_score(true == index, column) for index, column in enumerate(probability.T)]
    for key, values in zip(("precision", "recall", "f1", "images", "auroc"), (*by_class, aurocs), strict=True):
        assert [row.figures[key] for row in report.classes] == pytest.approx(values, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_a_resample_equals_scikit_learns_with_sample_weights(seed):
    truth, true, probability, columns = random_case(seed)
    weights = np.random.default_rng(seed).integers(0, 4, (len(true), 2)).astype(np.uint8)
    weights[: probability.shape[1]] += 1  # One image of each class, without which scikit-learn has no AUROC.
    drawn = truth.match(Submitted("", values=columns)).evidence[0].tally(weights).metrics
    for draw, column in enumerate(weights.T.astype(float)):
        expected = expected_metrics(true, probability, column)
        assert {key: values[draw] for key, values in drawn.items()} == pytest.approx(expected, abs=1e-12)


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_a_class_that_only_the_predictions_hold_lowers_macro_f1():
    true, predicted = [0, 0, 0, 2], [0, 0, 1, 2]
    report = flawboard.score(truth_of(true), {id: NAMES[index] for id, index in enumerate(predicted)}, resamples=0)
    assert report.metrics["macro_f1"] == pytest.approx(reference.f1_score(true, predicted, average="macro"))
    assert report.metrics["balanced_accuracy"] == pytest.approx(reference.balanced_accuracy_score(true, predicted))
    assert (report.metrics["log_loss"], report.metrics["macro_auroc"]) == (None, None)


def test_without_defect_free_images_there_are_no_escapes_and_good_needs_no_column():
    rows = {0: {"crack": 0.75, "oil stain": 0.25}, 1: {"crack": 0.5, "oil stain": 0.5}}
    metrics = flawboard.score(truth_of([0, 1]), rows, resamples=0).metrics
    assert metrics["log_loss"] == pytest.approx(-math.log(0.75 * 0.5) / 2)
    assert (metrics["accuracy"], metrics["escape_rate"], metrics["overkill_rate"]) == (0.5, None, None)


def test_probabilities_that_are_rounded_upward_earn_nothing():
    rows = {id: dict.fromkeys(NAMES, 0.338) for id in range(3)}
    assert flawboard.score(truth_of([0, 1, 2]), rows, resamples=0).metrics["log_loss"] == pytest.approx(math.log(3))


def test_boxes_of_one_class_give_the_class_and_a_folder_overrules_them():
    boxes = [Instance(0, (0, 0, 2, 2)), Instance(1, (4, 4, 2, 2))]
    dataset = dataset_of([0, 0])
    first, second = dataset.samples
    samples = [replace(first, labels=Labels(boxes[1:] * 2)), replace(second, labels=Labels(boxes, kind=0))]
    truth = flawboard.Truth(replace(dataset, samples=samples), TASKS["classification"])
    assert flawboard.score(truth, {0: "oil stain", 1: "crack"}, resamples=0).metrics["accuracy"] == 1
    with pytest.raises(flawboard.Refused, match="needs a single class for each image"):
        flawboard.Truth(replace(dataset, samples=[replace(first, labels=Labels(boxes))]), TASKS["classification"])


def test_a_perfect_score_on_a_rare_class_has_a_wide_interval():
    true = [0] * 3 + [2] * 200
    report = flawboard.score(
        truth_of(true), {id: dict(zip(NAMES, np.eye(3)[index], strict=True)) for id, index in enumerate(true)}
    )
    assert report.intervals["accuracy"] == clopper_pearson(1, 203)
    assert report.intervals["escape_rate"] == clopper_pearson(0, 3)
    assert report.intervals["balanced_accuracy"] == pytest.approx((0.025 ** ((1 / 3 + 1 / 200) / 4), 1))
    assert report.intervals["log_loss"][1] > 0.1


def test_mistakes_name_the_true_class_and_what_it_was_taken_for():
    rows = {id: dict(zip(NAMES, row, strict=True)) for id, row in enumerate(PROBABILITIES)}
    explanation = evaluate(truth_of(TRUE), Submitted("", values=rows), 0, explain=True)[WHOLE].explanation
    marks = explanation.marks
    assert {outcome for outcome, count in marks.totals().items() if count == 1} == {
        "found",
        "wrong_class",
        "missed",
        "false_alarm",
    }
    assert list(zip(marks.image, marks.category, marks.taken_for, strict=True)) == [
        (0, 0, -1),
        (1, 0, 1),
        (2, 1, -1),
        (4, 0, -1),
    ]
    assert np.argsort(-explanation.wrongness).tolist() == [2, 1, 4, 0, 3]


def workbook(text):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet():
    columns = dict(zip(NAMES, np.array(PROBABILITIES).T, strict=True))
    pa.parquet.write_table(pa.table({"image_id": range(5), **columns}), file := io.BytesIO())
    return file.getvalue()


CLEAN = as_csv(["image", *NAMES], PROBABILITIES)
SAVED = {
    "prefixed.csv": as_csv(["File Name", "prob_crack", "prob_OilStain", "prob_OK"], PROBABILITIES),
    "reordered.csv": as_csv(["image", *NAMES[::-1]], [row[::-1] for row in PROBABILITIES]),
    "german.csv": as_csv(
        ["image", *NAMES], [[str(p).replace(".", ",") for p in row] for row in PROBABILITIES], delimiter=";"
    ),
    "percent.csv": as_csv(["image", *NAMES], [[f"{p:.0%}" for p in row] for row in PROBABILITIES]),
    "titled.csv": f"Model 7\n\n{CLEAN}".encode("utf-16"),
    "with-truth.csv": as_csv(
        ["image", "label", "prediction", *NAMES],
        [[NAMES[true], NAMES[np.argmax(row)].upper(), *row] for true, row in zip(TRUE, PROBABILITIES, strict=True)],
    ),
    "sheet.xlsx": workbook(CLEAN),
    "table.parquet": parquet(),
    "archive.zip": zipped({"run/predictions.csv": CLEAN, "__MACOSX/._x": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_gives_the_same_figures(name, tmp_path):
    report = flawboard.score(truth_of(TRUE), save(tmp_path / name, SAVED[name]), resamples=0)
    assert report.metrics == pytest.approx(expected_metrics(np.array(TRUE), np.array(PROBABILITIES)), abs=1e-12)
    assert (report.counts, report.warnings) == ({"crack": 2, "oil stain": 1, "good": 2}, [])


def classes(*cells):
    return as_csv(["image", "class"], [[cell] for cell in cells])


REFUSED = [
    (
        classes("crack", "dent", "good", "good", "good"),
        "row 3: “dent” is not a class. Give one of: crack, oil stain, good.",
    ),
    (classes("crack", "not ok", "good", "good", "good"), "“not ok” is not a class"),
    (classes(0, 1, 2, 2, 2), "0 is a number, and tools number classes in different ways. Write its name"),
    (classes("crack", "", "good", "good", "good"), "row 3: the class is empty"),
    (classes("crack", "good"), "Every image needs a class, but 3 of 5 are missing: part002.png"),
    (classes(*["good"] * 5) + "part000.png,crack", "row 7: part000.png is given twice"),
    (classes(*["good"] * 6), "“part005.png” is not an image"),
    (as_csv(["image", "score"], [[0.5]] * 5), "neither a `class` column nor a column of probabilities"),
    (as_csv(["image", "crack", "good"], [[0.5, 0.5]] * 5), "but none for oil stain. Add a column"),
    (as_csv(["image", *NAMES[:2]], [[0.2, 0.3]] * 5), "add up to 0.5, and not to 1. Add the column `good`"),
    (as_csv(["image", *NAMES], [[1, 1, 1]] * 5), "add up to 3, and not to 1. Divide each by their sum"),
    (as_csv(["image", *NAMES], [[-2.1, 3, 0.1]] * 5), "with a softmax"),
    (as_csv(["image", *NAMES], [[70, 20, 10]] * 5), "Divide percentages by 100"),
    (as_csv(["image", *NAMES], [["nan", 0.5, 0.5]] * 5), "row 2: crack is empty or not a finite number"),
    (as_csv(["image", *NAMES, "ok"], [[0, 0, 1, 1]] * 5), "`good` and `ok` are both for the class “good”"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_the_cause_and_is_the_same_whatever_the_labels(text, cause, tmp_path):
    messages = set()
    for true in (TRUE, [0] * 5, [2] * 5):
        with pytest.raises(flawboard.Refused) as refusal:
            flawboard.score(truth_of(true), save(tmp_path / "classes.csv", text))
        messages.add(str(refusal.value))
    (message,) = messages
    assert cause in message


def test_files_that_look_unintended_are_scored_with_a_warning(tmp_path):
    report = flawboard.score(truth_of(TRUE * 2), dict.fromkeys(range(10), "MT_Free"), resamples=0)
    assert report.warnings == ["Every image is given the class “good”."]
    rows = [[NAMES[true], *row] for true, row in zip(TRUE, PROBABILITIES, strict=True)]
    report = flawboard.score(truth_of(TRUE), save(tmp_path / "a.csv", as_csv(["image", "label", *NAMES], rows)), 0)
    assert report.metrics["accuracy"] == 1
    assert report.warnings[0].startswith("For 3 of 5 images the class column does not name the most probable class.")


def test_subsets_have_their_own_classes_weigh_equally_and_all_need_probabilities(tmp_path):
    tile, wood = dataset_of(TRUE, subset="tile"), dataset_of([0, 1], ["knot", "good"], "wood")
    dataset = Dataset("", tile.subsets + wood.subsets, tile.samples + wood.samples)
    truth = flawboard.Truth(dataset, TASKS["classification"])
    files = {"tile.csv": CLEAN, "wood.csv": as_csv(["image", "knot", "good"], [[1, 0], [0, 1]])}
    report = flawboard.score(truth, save(tmp_path / "both.zip", zipped(files)), resamples=0)
    assert report.metrics["accuracy"] == pytest.approx((2 / 5 + 1) / 2)
    with pytest.raises(flawboard.Refused, match="no probabilities for wood/part000"):
        flawboard.score(truth, save(tmp_path / "mixed.zip", zipped(files | {"wood.csv": classes("knot", "good")})))
