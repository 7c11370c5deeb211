"""What people hand to the writer is read rightly, or refused at once with the cause."""

import io
import zipfile

import numpy as np
import pyarrow.parquet
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import flawboard
from flawboard import Metric, Refused, Writer, open_split
from flawboard_eval.io import rle
from tests.evaluation.kit.downloads import HEIGHT, TASKS, WIDTH, dataset, download

ONE = {"scores": [0.5], "class_index": [1]}


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    """Each has one image."""
    folder = download(tmp_path_factory.mktemp("data"), None, dataset(subsets=[""]))
    return {task: open_split(folder, "val", task=task)[2:3] for task in TASKS}


def written(split, output, path):
    with Writer(split, path) as writer:
        writer.add("p2.png", output)
    return path


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        return io.BytesIO(archive.read(name))


def enlarged(values):
    """By another library than the one that the kit uses."""
    factors = (HEIGHT / values.shape[0], WIDTH / values.shape[1])
    return ndimage.zoom(values.astype(float), factors, order=1, mode="nearest", grid_mode=True)


@pytest.mark.parametrize(
    "spelt",
    [
        {"boxes_xyxy": [[9, 6, 27, 12]], "class_index": [1]},
        {"boxes_ltwh": np.float16([[9, 6, 18, 6]]), "class_id": np.float32([7])},
        {"boxes_cxcywh": [(18, 9, 18, 6)], "class_name": ["Stain"]},
        {"boxes_xyxyn": [[0.25, 0.25, 0.75, 0.5]], "class_name": np.array(["stain"])},
        {"boxes_ltwhn": [[0.25, 0.25, 0.5, 0.25]], "class_index": [[1]], "masks": None},
        {"boxes_cxcywhn": [np.array([0.5, 0.375, 0.5, 0.25])], "class_index": [np.int8(1)]},
    ],
)
def test_every_spelling_of_a_box_and_its_class_gives_the_same_row(splits, tmp_path, spelt):
    file = written(splits["box"], spelt | {"scores": [0.5]}, tmp_path / "boxes.parquet")
    row = {"image": "p2.png", "category_id": 7, "class_name": "stain", "score": 0.5, "x": 9, "y": 6, "w": 18, "h": 6}
    assert pyarrow.parquet.read_table(file).to_pylist() == [row]


def test_an_items_own_labels_are_a_perfect_output(tmp_path):
    outputs = {
        "box": lambda item: {key: item[key] for key in ("boxes_xyxy", "class_id")},
        "mask": lambda item: {key: item[key] for key in ("masks", "class_index")},
        "anomaly": lambda item: item["mask"],
        "semantic": lambda item: item["label_map"],
        "classification": lambda item: np.eye(3)[item["class_index"]],
    }
    for task, output_for in outputs.items():
        split = open_split(download(tmp_path, None), "val", task=task)
        metric = Metric(split)
        for item in split:
            output = output_for(item)
            metric.add(item["name"], output | {"scores": 1 - item["ignored"]} if isinstance(output, dict) else output)
        assert metric.compute()[split.ranking_metric] == pytest.approx(1), task


def test_maps_masks_and_class_scores_come_back_at_the_images_size(splits, tmp_path):
    small = np.random.default_rng(0).random((3, 6, 12)).astype(np.float16)
    file = tmp_path / "predictions.zip"

    written(splits["anomaly"], {"map": small[:1], "mask": small[1] > 0.5}, file)
    values = tifffile.imread(member(file, "p2.png.tiff"))
    assert values == pytest.approx(enlarged(small[0]), abs=1e-6)
    assert pyarrow.parquet.read_table(member(file, "predictions.parquet"))["score"].to_pylist() == [values.max()]
    blocks = np.ones((4, 3), int)
    assert np.array_equal(Image.open(member(file, "thresholded/p2.png.png")), np.kron(small[1] > 0.5, blocks) * 255)

    written(splits["semantic"], small[None], file)
    assert np.array_equal(Image.open(member(file, "p2.png.png")), np.argmax(list(map(enlarged, small)), axis=0))
    written(splits["semantic"], small.argmax(axis=0).tolist(), file)
    assert np.array_equal(Image.open(member(file, "p2.png.png")), np.kron(small.argmax(axis=0), blocks))

    masks = [small[:1], np.uint8(small[1] > 0.5) * 255, np.zeros((5, 5), bool)]
    written(splits["mask"], {"masks": masks, "scores": [1, 1, 1], "class_index": [0, 0, 0]}, file)
    shapes = pyarrow.parquet.read_table(member(file, "predictions.parquet"))["segmentation"].to_pylist()
    drawn = [rle.draw(shape["counts"], HEIGHT, WIDTH) for shape in shapes]
    assert np.array_equal(drawn[0], enlarged(small[0]) > 0.5)
    chances = enlarged(small[1] > 0.5)
    assert np.array_equal(drawn[1][abs(chances - 0.5) > 1e-6], (chances > 0.5)[abs(chances - 0.5) > 1e-6])
    assert not drawn[2].any()


def test_where_a_track_takes_small_maps_they_stay_small_and_score_the_same(tmp_path):
    rng = np.random.default_rng(0)
    maps = rng.random((14, 1, 30, 9)).astype(np.float16)  # Taller than the images, and narrower.
    figures = {}
    for small_maps in (False, True):
        split = open_split(download(tmp_path / "data", "anomaly", small_maps=small_maps), "val")
        with Writer(split, tmp_path / "maps.zip") as writer:
            writer.update(split.names, maps)
        assert tifffile.imread(member(writer.path, "cable/p0.png.tiff")).shape == (HEIGHT, 9 if small_maps else WIDTH)
        figures[small_maps] = flawboard.score(flawboard.load_truth(tmp_path / "data"), writer.path, 0).metrics
    assert figures[True] == figures[False]
    assert figures[True]["aupro30"] > 0


def test_torch_tensors_are_taken_as_they_leave_a_model(splits, tmp_path):
    torch = pytest.importorskip("torch")
    logits = torch.tensor([[2.0, 0.0, -1.0]], requires_grad=True)
    for outputs in (logits, logits.bfloat16(), logits.half(), [[*logits[0]]]):
        with Writer(splits["classification"], tmp_path / "classes.parquet") as writer:
            writer.update(("p2.png",), {"logits": outputs})
        (row,) = pyarrow.parquet.read_table(writer.path).to_pylist()
        expected = logits.double().softmax(1)[0].tolist()
        assert [row["prob_hole"], row["prob_stain"], row["prob_good"]] == pytest.approx(expected, abs=1e-12)
    nothing = {"boxes_xyxy": torch.zeros(0, 4), "masks": torch.zeros(0, 1, 8, 8), "scores": torch.zeros(0)}
    for task in ("box", "mask"):
        file = written(splits[task], nothing | {"class_index": torch.zeros(0)}, tmp_path / "nothing.parquet")
        assert flawboard.score(splits[task].truth, file, 0).metrics["ap"] == 0


@pytest.mark.parametrize(
    ("task", "output", "message"),
    [
        ("box", ONE | {"boxes": [[1, 1, 5, 5]]}, "key `boxes`. Say how the boxes are spelt"),
        ("box", ONE | {"boxes_xywh": [[3, 3, 5, 5]]}, r"`boxes_ltwh` \(left, top.*`boxes_cxcywh`"),
        ("box", ONE, "keys are: scores, class_index. Say how the boxes"),
        ("box", {"boxes_xyxy": [[1, 1, 5, 5]], "scores": [1], "labels": [1]}, "Say how the classes are numbered"),
        ("box", ONE | {"boxes_xyxy": [[1, 1, 5, 5]], "class_id": [7]}, "both `class_index` and `class_id`"),
        ("box", ONE | {"boxes_xyxy": [[1, 1, 5, 5]], "class_index": [2]}, r"holds 2, .*\(0 hole, 1 stain\)"),
        ("box", {"boxes_xyxy": [[1, 1, 5, 5]], "scores": [1], "class_id": [1]}, r"holds 1, .*\(3 hole, 7 stain\)"),
        ("box", {"boxes_xyxy": [[1, 1, 5, 5]], "scores": [1], "class_name": [3]}, "must hold text"),
        ("box", ONE | {"boxes_xyxy": [[0.1, 0.1, 0.5, 0.5]]}, "use `boxes_xyxyn`"),
        ("box", ONE | {"boxes_xyxyn": [[1, 1, 5, 5]]}, "for fractions of the image, but reaches 5"),
        ("box", ONE | {"boxes_xyxy": [[10, 10, 5, 5]]}, "ends before it begins"),
        ("box", ONE | {"boxes_xyxy": [[1, 1, 5, 5, 0.5, 1]]}, r"\(1, 6\). Return four numbers"),
        ("box", np.ones((1, 6)), "must be a dict, with keys among boxes_xyxy"),
        ("mask", ONE | {"masks": np.full((1, 8, 8), -3.0)}, "for logits, `logits > 0`"),
        ("mask", ONE | {"masks": np.ones((HEIGHT, WIDTH))}, "one mask for each score"),
        ("anomaly", {"score": 1, "anomaly_map": np.ones((8, 8))}, "keys that are read: score, map, mask"),
        ("anomaly", np.ones((WIDTH, HEIGHT)), "Transpose it"),
        ("anomaly", np.ones((3, 8, 8)), "one number for each pixel"),
        ("anomaly", np.full((8, 8), np.inf, np.float16), "NaN or infinity"),
        ("anomaly", np.full((8, 8), 1e300), "resized in 32-bit floats"),
        ("anomaly", {"score": 1, "mask": np.full((8, 8), 0.3)}, "must hold booleans"),
        ("anomaly", [[1, 2], [3]], "neither a dict nor an array"),
        ("anomaly", None, "must be a dict"),
        ("semantic", np.ones((2, 8, 8), np.float32), r"must be \(3, height, width\), for background, hole, stain"),
        ("semantic", np.full((8, 8), 0.7), "index of each pixel's class"),
        ("classification", [0.5, 0.5], "in this order: hole, stain, good"),
        ("classification", [2.0, -1.0, 0.0], "with a softmax"),
    ],
)
def test_a_doubtful_output_is_refused_at_once_under_its_images_name(splits, tmp_path, task, output, message):
    with pytest.raises(Refused, match=rf"^p2\.png: .*{message}"):
        Writer(splits[task], tmp_path / "predictions.zip").add("p2.png", output)


def test_a_file_appears_only_when_it_is_whole_and_until_then_an_earlier_one_stays(tmp_path):
    split = open_split(download(tmp_path / "data", "anomaly"), "val")
    file = tmp_path / "out" / "predictions.zip"
    writer = Writer(split, file)
    file.write_text("earlier")
    writer.add("cable/p0.png", 0.5)
    for call, message in (
        (lambda: writer.add("cable/p1.png", np.ones((4, 4))), "has a map and no mask, but earlier outputs have no map"),
        (lambda: writer.add("p1.png", 1), "not an image of the `val` split, whose first is cable/p0.png"),
        (lambda: writer.add(1, 1), "by its item's `name` or `path`"),
        (lambda: writer.update(split.names[:2], np.ones(3)), "has the length 3, but there are 2 names"),
        (lambda: writer.update(split.names[:2], {"score": 1}), "`score` must be a list or an array"),
        (lambda: writer.update("cable/p1.png", 1), "For a single image, call add"),
        (writer.close, "13 of the 14 images of `val` have no output"),
        (lambda: Writer(split, tmp_path / "predictions.json"), r"must end in \.zip"),
        (lambda: Writer(split, tmp_path / "scores.parquet").add("cable/p0.png", 1), "do not fit in one table"),
    ):
        with pytest.raises(Refused, match=message):
            call()
    assert [(path.name, path.read_text()) for path in file.parent.iterdir()] == [("predictions.zip", "earlier")]
