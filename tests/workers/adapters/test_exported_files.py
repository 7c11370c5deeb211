"""Files shaped like those of Ultralytics and anomalib. test_libraries.py tries the real ones."""

import numpy as np
import pytest

from flawboard_workers.sandbox import ModelFailure
from flawboard_workers.sandbox.inside.contract import EntryError, Subset
from tests.workers.adapters.graphs import IMAGE, constant, described, load, node, save_graph, ultralytics_metadata
from tests.workers.adapters.predictions import table_of
from tests.workers.sandbox.entries import image_of, needs_sandbox, run

# Centre, size and the scores of the stain and the hole, in the letterboxed input.
CANDIDATES = [
    [10, 30, 8, 4, 0.1, 0.9],
    [10, 30, 8, 5, 0.1, 0.8],  # The same hole again.
    [10, 30, 8, 5, 0.6, 0.1],  # A stain in the same place.
    [60, 40, 20, 20, 0.002, 0],  # Faint, and over the edge.
    [40, 30, 8, 4, 0.0005, 0],
]
FOUND = {
    "boxes": [[12, 12, 28, 20], [12, 11, 28, 21], [100, 16, 128, 40]],
    "scores": [0.9, 0.6, 0.002],
    "labels": ["hole", "oil stain", "oil stain"],
}
ROWS = [[6, 28, 14, 32, 0.9, 1], [6, 27.5, 14, 32.5, 0.6, 0], [50, 30, 70, 50, 0.002, 0], [0, 0, 0, 0, 0, 0]]


def detector(folder, dtype="float32", batch=1, size=(64, 64), **metadata):
    table = np.array([np.transpose(CANDIDATES)] * batch, dtype)
    metadata = ultralytics_metadata(**metadata)
    return constant(folder, {"output0": table}, metadata=metadata, dtype=dtype, shape=(batch, 3, *size))


def segmenter(folder):
    """Its one mask is the input's left half, cut to a box that reaches beyond the middle."""
    prototypes = np.where(np.arange(16) < 8, 1, -1).astype("f4") * np.ones((1, 1, 16, 1), "f4")
    table = np.array([[[32], [32], [32], [10], [0.1], [0.9], [1]]], "f4")
    return constant(folder, {"output0": table, "output1": prototypes}, metadata=ultralytics_metadata("segment"))


def assert_found(answer, expected=FOUND):
    assert answer["labels"] == expected["labels"]
    np.testing.assert_allclose(answer["boxes"], expected["boxes"], atol=1e-4)
    np.testing.assert_allclose(answer["scores"], expected["scores"], rtol=1e-3)


@pytest.mark.parametrize("form", [{}, {"dtype": "float16"}, {"batch": 4}], ids=str)
def test_a_detectors_candidates_are_suppressed_by_class_and_brought_into_the_image(form, tmp_path):
    assert_found(load(detector(tmp_path, **form), "box")(IMAGE))


@pytest.mark.parametrize("metadata", [{"end2end": True}, {"args": {"nms": True}}, {}], ids=str)
def test_detections_that_need_no_suppression_are_taken_as_they_are(metadata, tmp_path):
    constant(tmp_path, {"output0": [ROWS]}, metadata=ultralytics_metadata(**metadata))
    assert_found(load(tmp_path, "box")(IMAGE))


def test_an_end_to_end_heads_box_that_is_inside_out_is_kept_without_an_area(tmp_path):
    constant(tmp_path, {"output0": [[[14, 28, 6, 32, 0.9, 1]]]}, metadata=ultralytics_metadata(end2end=True))
    assert load(tmp_path, "box")(IMAGE)["boxes"].tolist() == [[28, 12, 28, 20]]


def test_the_confidence_that_built_in_nms_was_exported_with_is_lowered(tmp_path):
    nodes = [
        node("Greater", ["scores", "confidence"], ["sure"]),
        node("NonZero", ["sure"], ["places"]),
        node("Gather", ["rows", "places"], ["output0"]),
    ]
    rows = np.array(ROWS, "f4")
    constants = {"rows": rows, "scores": rows[:, 4], "confidence": np.float32(0.25)}
    save_graph(tmp_path, nodes, constants, ["output0"], metadata=ultralytics_metadata(args={"nms": True}))
    assert_found(load(tmp_path, "box")(IMAGE))


@pytest.mark.parametrize(("head", "row"), [({"head": "RTDETRDecoder"}, [0.7, 1]), ({}, [0.2, 0.7])])
def test_rt_detr_sees_a_stretched_image_and_answers_in_shares_of_it(head, row, tmp_path, inputs):
    metadata = ultralytics_metadata(description="Ultralytics rtdetr-l model")
    del metadata["head"]
    constant(tmp_path, {"output0": [[[0.5, 0.25, 0.5, 0.5, *row]]]}, metadata=metadata | head)
    assert_found(load(tmp_path, "box")(IMAGE), {"boxes": [[32, 0, 96, 20]], "scores": [0.7], "labels": ["hole"]})
    assert not inputs[0].any()


@pytest.mark.parametrize(
    ("size", "image", "shape", "rows"),
    [
        ((64, 64), (40, 128), (64, 64), slice(22, 42)),
        ((32, 64), (40, 128), (32, 64), slice(6, 26)),
        (("height", "width"), (40, 128), (32, 64), slice(6, 26)),
        ((64, 64), (16, 4096), (64, 64), slice(31, 32)),
    ],
)
def test_an_image_is_letterboxed_in_the_middle_of_the_input(size, image, shape, rows, tmp_path, inputs):
    load(detector(tmp_path, size=size), "box")(np.full(image, 65535, np.uint16))
    expected = np.full((1, 3, *shape), 114 / 255)
    expected[:, :, rows] = 1
    np.testing.assert_allclose(inputs[0], expected, atol=1e-6)


def test_a_segmenters_mask_is_cut_to_its_box_at_the_images_own_resolution(tmp_path):
    answer = load(segmenter(tmp_path), "mask")(IMAGE)
    assert (answer["offsets"].tolist(), answer["labels"]) == ([[32, 10]], ["hole"])
    assert answer["masks"][0].tolist() == [[True] * 32 + [False] * 32] * 20


def test_a_segmenter_serves_semantic_and_anomaly_tracks(tmp_path):
    expected = np.zeros((40, 128))
    expected[10:30, 32:64] = 1
    assert load(segmenter(tmp_path), "semantic")(IMAGE)["label_map"].tolist() == expected.tolist()
    np.testing.assert_allclose(load(tmp_path, "anomaly")(IMAGE)["map"], 0.9 * expected, rtol=1e-6)


def test_a_detector_serves_an_anomaly_track_whatever_its_classes_are_called(tmp_path):
    answer = load(detector(tmp_path, names=("burr", "good")), "anomaly")(IMAGE)
    assert answer["score"] == pytest.approx(0.6)
    assert answer["map"][[11, 10, 39], [12, 12, 127]] == pytest.approx([0.6, 0, 0.002])


def test_a_detector_serves_a_classification_track(tmp_path):
    assert load(detector(tmp_path), "classification")(IMAGE)["scores"] == pytest.approx(np.array([9, 6, 1]) / 16)


def test_a_classifier_sees_the_middle_of_the_image_and_its_classes_are_put_in_the_tracks_order(tmp_path, inputs):
    metadata = ultralytics_metadata("classify", ("OK", "oil-stain", "hole"))
    constant(tmp_path, {"output0": [[0.5, 0.3, 0.2]]}, metadata=metadata)
    image = np.pad(np.full((64, 64), 255, np.uint8), ((0, 0), (100, 100)))
    assert load(tmp_path, "classification")(image)["scores"] == pytest.approx([0.2, 0.3, 0.5])
    assert inputs[0].min() == 1
    assert load(tmp_path, "anomaly")(image) == {"score": pytest.approx(0.5)}


@pytest.mark.parametrize(
    ("names", "track", "labels"),
    [
        (("oil stain", "hole"), {"classes": ["hole"]}, ["hole"]),
        (("oil stain", "hole"), {"classes": ["knot", "hole", "oil stain"]}, FOUND["labels"]),
        (("a b", "a_b"), {"classes": ["a_b", "a b"]}, ["a_b", "a b", "a b"]),
        (("x", "y"), {"options": {"class_agnostic": True}}, ["hole"] * 3),
    ],
)
def test_a_model_may_know_more_classes_than_the_track_or_fewer(names, track, labels, tmp_path):
    assert load(detector(tmp_path, names=names), "box", **track)(IMAGE)["labels"] == labels


def test_each_subset_gets_only_its_own_classes(tmp_path):
    subsets = {"cable": Subset(["hole"], [1]), "lens": Subset(["oil stain"], [1])}
    predict = load(detector(tmp_path), "box", subsets=subsets)
    assert [predict(IMAGE, subset=name)["labels"] for name in subsets] == [["hole"], ["oil stain"] * 2]


@pytest.mark.parametrize("names", [("oil stian", "hole"), ("person", "bicycle"), ("good", "background")])
def test_wrong_class_names_are_refused_and_a_model_yaml_mends_them(names, tmp_path):
    with pytest.raises(EntryError, match=rf"\({names[0]}.*are not this track's \(hole, oil stain\).*model.yaml"):
        load(detector(tmp_path, names=names), "box")
    assert_found(load(described(tmp_path, classes=["oil stain", "hole"]), "box")(IMAGE))


@pytest.mark.parametrize(
    ("metadata", "task", "message"),
    [
        ({}, "mask", "is a detector, which cannot serve this mask track"),
        ({"task": "obb"}, "box", "for the task “obb”"),
        ({"imgsz": "big"}, "box", "metadata of model.onnx is damaged"),
    ],
)
def test_an_export_that_does_not_fit_the_track_is_refused(metadata, task, message, tmp_path):
    with pytest.raises(EntryError, match=message):
        load(detector(tmp_path, **metadata), task)


def test_nans_are_reported_and_not_dropped_as_low_scores(tmp_path):
    constant(tmp_path, {"output0": np.full((1, 6, 5), np.nan, "f4")}, metadata=ultralytics_metadata())
    with pytest.raises(EntryError, match=r"“output0” of model\.onnx holds NaN"):
        load(tmp_path, "box")(IMAGE)


def test_a_run_for_a_gpu_never_falls_back_to_the_processor(tmp_path):
    with pytest.raises(EntryError, match="lacks onnxruntime-gpu"):
        load(detector(tmp_path), "box", device="cuda")


def anomalib_like(folder, clamp, crop=0, **saving):
    """It resizes to 8 × 8, and its map is four times the first channel, less 1, before it is clamped."""
    nodes = [
        node("Shape", ["images"], ["leading"], end=2),
        node("Concat", ["leading", "sides"], ["sizes"], axis=0),
        node("Resize", ["images", "", "", "sizes"], ["small"], mode="linear"),
        node("Slice", ["small", "starts", "ends"], ["red"]),
        node("Mul", ["red", "four"], ["wide"]),
        node("Sub", ["wide", "one"], ["raw"]),
        *clamp,
        node("Where", ["yes", "clamped", "raw"], ["anomaly_map"]),
        node("ReduceMax", ["anomaly_map"], ["pred_score"]),
    ]
    constants = {name: np.float32(value) for name, value in (("zero", 0), ("one", 1))}
    constants |= {"four": np.full((1, 1, 8 - 2 * crop, 8 - 2 * crop), 4, "f4"), "yes": True, "sides": [8, 8]}
    constants |= {"starts": [0, 0, crop, crop], "ends": [1, 1, 8 - crop, 8 - crop]}
    return save_graph(folder, nodes, constants, ["pred_score", "anomaly_map"], shape=(1, 3, "h", "w"), **saving)


CLIP = [node("Clip", ["raw", "zero", "one"], ["clamped"])]
MIN_AND_MAX = [node("Min", ["raw", "one"], ["capped"]), node("Max", ["capped", "zero"], ["clamped"])]
BESIDE = {"save_as_external_data": True, "location": "model.onnx.data", "size_threshold": 200}


@pytest.mark.parametrize("clamp", [CLIP, MIN_AND_MAX])
def test_anomalibs_scores_are_not_clamped_and_its_input_comes_at_its_inner_size(clamp, tmp_path, inputs):
    image = np.zeros((30, 200), np.uint8)
    image[:, 100:] = 255
    answer = load(anomalib_like(tmp_path, clamp, **BESIDE), "anomaly")(image)
    assert (answer["score"], answer["map"][:, [0, -1]].tolist()) == (3, [[-1, 3]] * 30)
    assert inputs[0].shape == (1, 3, 8, 8)


def test_the_map_of_a_centre_crop_covers_only_the_centre(tmp_path):
    image = np.zeros((8, 8), np.uint8)
    image[2, 5] = 255
    assert np.argwhere(load(anomalib_like(tmp_path, CLIP, crop=2), "anomaly")(image)["map"] > -1).tolist() == [[2, 5]]


def test_a_file_without_the_weights_beside_it_says_what_to_zip(tmp_path):
    (anomalib_like(tmp_path, CLIP, **BESIDE) / "model.onnx.data").unlink()
    with pytest.raises(EntryError, match=r"keeps its weights in model\.onnx\.data, which the entry lacks.*zip"):
        load(tmp_path, "anomaly")


@needs_sandbox
def test_a_lone_file_runs_in_the_sandbox_and_its_mistakes_come_without_a_traceback(tmp_path):
    images = [image_of("a.png", IMAGE)]
    run(tmp_path, detector(tmp_path, names=("stain", "hole")) / "model.onnx", "box", images)
    rows = [(row["category_id"], row["x1"], row["y2"]) for row in table_of(tmp_path / "predictions.zip")]
    assert rows == [(1, 12, 20), (2, 12, 21), (2, 100, 40)]

    with pytest.raises(ModelFailure) as raised:
        run(tmp_path, detector(tmp_path, names=("cat", "dog")) / "model.onnx", "box", images)
    assert (raised.value.reason, raised.value.log) == ("cannot_load", "")
    assert "(cat, dog) are not this track's (hole, stain)" in raised.value.details
