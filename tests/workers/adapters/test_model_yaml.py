import numpy as np
import pytest

from flawboard_workers.sandbox.inside.contract import EntryError
from tests.workers.adapters.graphs import IMAGE, constant, described, load, node, save_graph

SCORE = {"score": "out"}
ORANGE = np.full((4, 4, 3), (255, 51, 0), np.uint8)
ANY_SIZE = (1, 3, "height", "width")


@pytest.mark.parametrize(
    ("stated", "image", "expected"),
    [
        ({}, ORANGE, [1, 0.2, 0]),
        ({"channels": "BGR"}, ORANGE, [0, 0.2, 1]),
        ({"channels": "gray"}, ORANGE, [0.299 + 0.2 * 0.587]),
        ({"range": [-1, 1]}, ORANGE, [1, -0.6, -1]),
        ({"mean": [0.5, 0.2, 0.1], "std": 0.5}, ORANGE, [1, 0, -0.2]),
        ({"range": [0, 255], "mean": [55, 1, 0], "std": [100, 10, 1]}, ORANGE, [2, 5, 0]),
        ({}, np.full((4, 4), 51, np.uint8), [0.2] * 3),
        ({}, np.full((4, 4), 13108, np.uint16), [13108 / 65535] * 3),
        ({"levels": [0, 4095], "resize": "linear"}, np.full((4, 4), 819, np.uint16), [0.2] * 3),
        ({"levels": [10, 20]}, np.full((4, 4), 12, np.float32), [0.2] * 3),
        ({}, np.full((4, 4), np.nan, np.float32), [0] * 3),
        ({}, np.dstack([ORANGE, ORANGE[..., 1]]), [1, 0.2, 0]),
        ({"channels": "rgb+thermal"}, np.dstack([ORANGE, ORANGE[..., 1]]), [1, 0.2, 0, 0.2]),
    ],
)
def test_pixels_reach_the_network_as_stated(stated, image, expected, tmp_path, inputs):
    constant(tmp_path, {"out": [1]}, shape=(1, len(expected), 2, 6))
    load(described(tmp_path, input=stated, outputs=SCORE), "anomaly")(image)
    assert inputs[0].shape == (1, len(expected), 2, 6)
    np.testing.assert_allclose(inputs[0][0, :, 1, 5], expected, atol=1e-6)


def test_a_thermal_frame_has_its_own_size_and_levels(tmp_path, inputs):
    constant(tmp_path, {"out": [1]}, shape=(1, 4, 2, 6))
    described(tmp_path, input={"channels": "bgr+thermal", "thermal_levels": [7000, 8000]}, outputs=SCORE)
    load(tmp_path, "anomaly")(ORANGE, thermal=np.full((3, 3), 7300, np.uint16))
    np.testing.assert_allclose(inputs[0][0, :, 0, 0], [0, 0.2, 1, 0.3], atol=1e-6)


def test_a_file_that_takes_bytes_with_the_channels_last_gets_them_so(tmp_path, inputs):
    constant(tmp_path, {"out": [1]}, shape=("batch", 2, 6, 3), dtype="uint8")
    load(described(tmp_path, outputs=SCORE), "anomaly")(ORANGE)
    assert inputs[0].tolist() == [[[[255, 51, 0]] * 6] * 2]


@pytest.mark.parametrize(
    ("stated", "shape"),
    [
        ({}, (40, 128)),
        ({"multiple": 32}, (64, 128)),
        ({"width": 64, "height": 32}, (32, 64)),
        ({"size": 64, "fit": "letterbox"}, (64, 64)),
        ({"size": 64, "fit": "letterbox", "multiple": 16}, (32, 64)),
        ({"size": 64, "fit": "letterbox-top-left", "padding": 0}, (64, 64)),
        ({"size": 256, "fit": "letterbox", "resize": "linear"}, (256, 256)),
    ],
)
def test_a_map_returns_to_where_the_image_was(stated, shape, tmp_path, inputs):
    """The network passes its input on, so each pixel must get the class of its own colour."""
    save_graph(tmp_path, [node("Identity", ["images"], ["out"])], {}, ["out"], shape=ANY_SIZE)
    described(tmp_path, input=stated, outputs={"class_maps": "out"}, classes=["oil stain", "hole", None])
    labels = np.zeros((40, 128), np.uint8)
    labels[:20], labels[20:, 64:] = 1, 2
    image = np.array([[0, 0, 255], [0, 255, 0], [255, 0, 0]], np.uint8)[labels]
    found = load(tmp_path, "semantic")(image)["label_map"]
    assert inputs[0].shape[2:] == shape
    assert (found != labels).sum() <= 2  # Where all three meet.


BOX = [[16, 8, 48, 24]]


@pytest.mark.parametrize(
    ("values", "outputs", "classes"),
    [
        ({"b": BOX, "s": [0.8], "l": np.array([1])}, {"labels": "l"}, ["__background__", "hole"]),
        ({"b": [[[16, 8, 32, 16]]], "s": [[0.8]], "l": [[0]]}, {"labels": 2, "box_format": "xywh"}, ["hole"]),
        ({"b": BOX, "s": [[0, 0.8]]}, {}, ["oil stain", "hole"]),
        ({"b": BOX * 2, "s": [[0.8], [0.7]]}, {"nms": 0.5}, {0: "hole"}),
        (
            {"b": [[[0.5, 0.25, 0.5, 0.25]]], "s": [[[np.log(4), 0]]]},
            {"activation": "softmax", "box_format": "cxcywh", "box_units": "fractions"},
            ["hole", None],
        ),
        ({"t": [[[*BOX[0], 0.8, 0]]]}, {"detections": "t"}, ["hole"]),
        ({"t": [[[32, 16, 32, 16, 0.8, 0, 1]] * 2]}, {"candidates": "t", "objectness": True}, ["oil stain", "hole"]),
    ],
    ids=["torchvision", "xywh", "by class", "nms", "detr", "table", "objectness"],
)
def test_each_way_of_writing_a_box_gives_the_same_one(values, outputs, classes, tmp_path):
    outputs = outputs | ({"boxes": "b", "scores": "s"} if "b" in values else {})
    answer = load(described(constant(tmp_path, values), outputs=outputs, classes=classes), "box")(IMAGE)
    assert (answer["boxes"].tolist(), answer["labels"]) == ([[32, 5, 96, 15]], ["hole"])
    assert answer["scores"] == pytest.approx([0.8])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_masks_that_cover_the_input_become_patches_of_the_image(count, tmp_path):
    masks = np.zeros((count, 1, 64, 64), "f4")
    masks[..., 8:24, 16:48] = 1
    values = {
        "boxes": np.tile(np.float32(BOX), (count, 1)),
        "scores": [0.8] * count,
        "labels": [0] * count,
        "masks": masks,
    }
    described(constant(tmp_path, values), outputs={name: name for name in values}, classes=["hole"])
    answer = load(tmp_path, "mask")(np.zeros((64, 128), np.uint8))
    assert len(answer["masks"]) == count
    for patch, offset in zip(answer["masks"], answer["offsets"], strict=True):
        inside = np.argwhere(patch)[:, ::-1] + offset
        assert (inside.min(axis=0).tolist(), inside.max(axis=0).tolist(), len(inside)) == ([32, 8], [95, 23], 64 * 16)


@pytest.mark.parametrize(
    ("values", "outputs"),
    [
        ([[[[-3, 3]]]], {"class_maps": "out", "activation": "sigmoid"}),
        ([[[[0.1, 0.9]]]], {"class_maps": "out"}),
        ([[[[5, -5]], [[-5, 5]]]], {"class_maps": "out"}),
        ([[[[5, -5], [-5, 5]]] * 3], {"class_maps": "out"}),
        (np.array([[[0, 1]]]), {"label_map": "out"}),
    ],
    ids=["logit", "probability", "two channels", "channels last", "label map"],
)
def test_each_way_of_writing_a_segmentation_gives_the_same_one(values, outputs, tmp_path):
    described(constant(tmp_path, {"out": values}), outputs=outputs, classes=["bg", "Oil Stain"])
    assert load(tmp_path, "semantic")(IMAGE)["label_map"].tolist() == [[0] * 64 + [2] * 64] * 40


def test_a_segmentations_chance_of_any_defect_is_an_anomaly_map(tmp_path):
    constant(tmp_path, {"out": np.log([[[[5]], [[3]], [[2]]]], dtype="f4")})
    described(tmp_path, outputs={"class_maps": "out", "activation": "softmax"}, classes=["burr", "background", "dent"])
    np.testing.assert_allclose(load(tmp_path, "anomaly")(IMAGE)["map"], np.full((40, 128), 0.7), rtol=1e-6)


@pytest.mark.parametrize(("values", "activation"), [([[0, np.log(3)]], "softmax"), ([[np.log(3)]], "sigmoid")])
def test_logits_become_the_tracks_probabilities(values, activation, tmp_path):
    text = f"outputs: {{class_scores: out, activation: {activation}}}\nclasses: [no, 007]"
    described(constant(tmp_path, {"out": values}), text)
    scores = load(tmp_path, "classification", classes=["007", "no", "good"])(IMAGE)["scores"]
    assert scores == pytest.approx([0.75, 0.25, 0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_is_read(encoding, tmp_path):
    constant(tmp_path, {"out": [-7]})
    (tmp_path / "other.onnx").touch()
    (tmp_path / "Model.yml").write_text("file: ./model.onnx\r\noutputs:\r\n  score: out\r\n", encoding)
    assert load(tmp_path, "anomaly")(IMAGE) == {"score": -7}


GOOD = "outputs: {class_scores: out}\nclasses: [hole, good]\n"
MISTAKES = {
    "": "`outputs` names nothing. For this track it must name one of: .*class_scores",
    "- a list": "the file must hold lines of `key: value`",
    "input:\n\tsize: 64": "is not YAML in UTF-8, indented with spaces.*line 2",
    "output: {}": "has no key “output”. Did you mean `outputs`",
    "mean: 0.5": "has no key “mean”. Indent it under `input`",
    "file: best.onnx": r"`file` must be one of the entry's ONNX files \(model.onnx\), not “best.onnx”",
    "outputs: {class_scores: logits}": r"`outputs.class_scores` must be the name of .* \(out, raw\)",
    "outputs: {class_scores: out}": "lacks `classes`.*hole, oil stain, good",
    "outputs: {score: out}": "an anomaly detector, which cannot serve this classification track",
    "outputs: {boxes: out}": "names boxes. For this track it must name one of: .*boxes . scores",
    "outputs: {score: out, activation: softmax}": "`outputs.activation` must be none or sigmoid",
    "outputs: {class_scores: out}\nclasses: hole": "`classes` must be a list of names",
    "outputs: {class_scores: out}\nclasses: [hole, oil stain, good]": r"has the shape \(1, 2\).*for the 3 listed",
    "outputs: {class_scores: raw}\nclasses: [hole, good]": "run from -2 to 3.*`activation: softmax`",
    GOOD + "input: {size: 224}": "width 64 and height 64, but model.yaml states width 224 and height 224",
    GOOD + "input: {size: [64, 64]}": "give `width` and `height`",
    GOOD + "input: {width: 64}": "either `size`, or both",
    GOOD + "input: {size: 1e9}": "`input.size` must be a number from 1 to 16384",
    GOOD + "input: {fit: pad}": "`input.fit` must be one of stretch, letterbox, .*not “pad”",
    GOOD + "input: {channels: grey}": "takes 3 channels.*Set `channels` to `rgb` or `bgr`",
    GOOD + "input: {mean: [1, 1]}": "`input.mean` must be one number, or a list of 3",
    GOOD + "input: {mean: [124, 116, 104]}": r"Add `range: \[0, 255\]`",
    GOOD + "input: {std: 0}": "`input.std` must be above 0",
    GOOD + "input: {levels: [5, 5]}": "`input.levels` must be two different numbers",
    GOOD + "#" * 100_000: "more than 100,000 bytes",
}


@pytest.mark.parametrize("text", MISTAKES, ids=lambda text: text[-30:])
def test_a_mistake_is_named_with_its_cure(text, tmp_path):
    described(constant(tmp_path, {"out": [[0.4, 0.6]], "raw": [[-2, 3]]}), text)
    with pytest.raises(EntryError, match=MISTAKES[text]):
        load(tmp_path, "classification")(IMAGE)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([16, 8, 48, 24, 0.8, 2], "class number 2, but `classes` lists 2, numbered from 0"),
        ([40, 30, 8, 8, 0.8, 0], "set `box_format`"),
        ([0.1, 0.1, 0.5, 0.5, 0.8, 0], "add `box_units: fractions`"),
        ([16, 8, 48, 24, 0.8], r"has the shape \(1, 1, 5\), but `detections` needs \(detections, 6\)"),
    ],
)
def test_boxes_that_are_not_as_stated_are_refused(row, message, tmp_path):
    described(constant(tmp_path, {"out": [[row]]}), outputs={"detections": 0}, classes=["hole", "oil stain"])
    with pytest.raises(EntryError, match=message):
        load(tmp_path, "box")(IMAGE)


def test_a_size_that_the_network_cannot_take_is_named(tmp_path):
    save_graph(tmp_path, [node("Add", ["images", "b"], ["out"])], {"b": np.zeros((64, 64), "f4")}, ["out"], ANY_SIZE)
    with pytest.raises(EntryError, match=r"fails on an input of shape \(1, 3, 40, 128\).*under `input`"):
        load(described(tmp_path, outputs={"map": "out"}), "anomaly")(IMAGE)


def test_an_entry_without_one_usable_onnx_file_is_refused(tmp_path):
    with pytest.raises(EntryError, match=r"neither a model\.py nor an ONNX file"):
        load(tmp_path, "box")
    with pytest.raises(EntryError, match=r"neither Ultralytics nor anomalib.*model\.yaml"):
        load(constant(tmp_path, {"out": [1]}), "box")
    (tmp_path / "model.onnx").write_bytes((tmp_path / "model.onnx").read_bytes()[:30])
    with pytest.raises(EntryError, match=r"model\.onnx cannot be loaded"):
        load(tmp_path, "box")
    (tmp_path / "last.onnx").touch()
    with pytest.raises(EntryError, match=r"several ONNX files \(last.onnx, model.onnx\)"):
        load(tmp_path, "box")
