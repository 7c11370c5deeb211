"""A download in any layout opens as the same images and labels, and scores under its track's rules."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

import flawboard
from flawboard import Refused, open_split
from flawboard_eval.datasets.export import WRITERS
from flawboard_eval.datasets.model import DECOY, PRIVATE, PUBLIC, VISIBLE
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.evaluation import evaluate, submitted
from flawboard_eval.scoring.task import TASKS
from tests.datasets import noise, png, save, write_coco
from tests.evaluation.kit.downloads import HEIGHT, WIDTH, dataset, download, simulated_for


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_gives_the_sites_labels_and_figures(tmp_path, layout):
    options = {"iou_thresholds": [0.3], "subsets": ["screw"]}
    split = pickle.loads(pickle.dumps(open_split(download(tmp_path, "box", layout=layout, **options), "valid")))
    assert (len(split), split.subsets, split.classes, split.ranking_metric) == (7, ["screw"], ["hole", "stain"], "m")
    item = split[1]
    assert (item["name"], item["subset"], item["defective"]) == ("screw/p1.png", "screw", True)
    assert np.array_equal(item["image"], noise(1, WIDTH, HEIGHT))
    assert item["image"].flags.writeable
    assert np.array_equal(item["thermal"], np.full((HEIGHT, WIDTH), 1001))
    assert [item[key].tolist() for key in ("boxes_xyxy", "class_index", "class_id")] == [[[30, 4, 40, 14]], [1], [7]]
    assert [item["ignored"].tolist() for item in split[3:6]] == [[], [True], [False]]

    _, whole = simulated_for(split)
    on_the_site = flawboard.Truth(dataset(), TASKS["box"], TASKS["box"].options(options))
    expected = flawboard.score(on_the_site, whole, 0).metrics
    assert flawboard.score(flawboard.load_truth(tmp_path), whole, 0).metrics == expected
    assert flawboard.score(flawboard.load_truth(tmp_path, "box"), whole, 0).metrics == expected
    assert flawboard.score(flawboard.load_truth(tmp_path, iou_thresholds=[0.9]), whole, 0).metrics != expected


def test_torch_batches_its_items(tmp_path):
    torch = pytest.importorskip("torch")
    split = open_split(download(tmp_path, "semantic"), "val")
    assert split.classes == ["background", "hole", "stain"]
    (batch,) = torch.utils.data.DataLoader(split, batch_size=14)
    assert batch["name"] == split.names
    assert (batch["image"].shape, batch["label_map"].dtype) == ((14, HEIGHT, WIDTH, 3), torch.int64)
    assert batch["label_map"][1].sum() == 2 * 6 * 10


def test_grey_and_deep_photos_keep_their_values_and_an_alpha_channel_may_be_the_thermal_frame(tmp_path):
    deep = np.arange(HEIGHT * WIDTH, dtype=np.uint16).reshape(HEIGHT, WIDTH) * 50
    four = np.dstack([noise(0, WIDTH, HEIGHT), noise(1, WIDTH, HEIGHT)[..., 0]])
    content = dataset(count=1)
    samples = [
        replace(sample, files={VISIBLE: Entry.of("photo.png", png(pixels))})
        for sample, pixels in zip(content.samples, (deep, four), strict=True)
    ]
    grey, rgbt = open_split(download(tmp_path, None, replace(content, samples=samples)), "val")
    assert np.array_equal(grey["image"], np.dstack([deep] * 3))
    assert "thermal" not in grey
    assert np.array_equal(np.dstack([rgbt["image"], rgbt["thermal"]]), four)


def test_a_split_without_labels_has_only_images_and_cannot_be_scored(tmp_path):
    hidden = dataset("test")
    download(tmp_path, "box", replace(hidden, samples=[replace(sample, labels=None) for sample in hidden.samples]))
    split = open_split(tmp_path, "test", transform=lambda item: set(item))
    assert split[-1] == {"name", "path", "subset", "image", "thermal"}
    with pytest.raises(Refused, match="labels of `test` are not open"):
        flawboard.Metric(split)
    with pytest.raises(Refused, match="only the site can score that split"):
        flawboard.load_truth(tmp_path)
    assert flawboard.load_truth(download(tmp_path, "box")).catalog.split == "val"


def test_released_labels_score_as_each_of_the_sites_parts_and_without_the_decoys(tmp_path):
    content = dataset("test", subsets=[""], count=12)
    parts = [PUBLIC] * 5 + [PRIVATE] * 5 + [DECOY] * 2
    samples = [
        replace(sample, part=part, group=900 + at)
        for at, (sample, part) in enumerate(zip(content.samples, parts, strict=True))
    ]
    content = replace(content, samples=samples)
    _, whole = simulated_for(open_split(download(tmp_path, "box", content), "test"))
    with submitted(whole) as given:
        reports = evaluate(flawboard.Truth(content, TASKS["box"]), given, 0)
    for part in (PUBLIC, PRIVATE):
        assert flawboard.score(flawboard.load_truth(tmp_path, part=part), whole, 0).metrics == reports[part].metrics
    assert len(flawboard.score(flawboard.load_truth(tmp_path), whole, 0).images.names) == 10
    with pytest.raises(Refused, match="Its parts are: private, public"):
        flawboard.load_truth(tmp_path, part=DECOY)
    listed = json.loads((tmp_path / ".flawboard/test.labels.json").read_text())["images"]
    assert [image["group"] for image in listed] == list(range(12))


def test_edited_labels_are_read_as_they_are_now_and_added_photos_are_named(tmp_path):
    download(tmp_path, "box", dataset(subsets=[""]), layout="yolo")
    (tmp_path / "data.yaml").write_text((tmp_path / "data.yaml").read_text() + "path: .\n")
    assert flawboard.load_truth(tmp_path).warnings == []
    added = save(tmp_path / "images/val/mine.png", noise(9))
    with pytest.warns(UserWarning, match=r"not downloaded are left out \(images/val/mine\.png\)"):
        assert len(open_split(tmp_path, "val")) == 7
    added.unlink()
    save(tmp_path / "labels/val/p0.txt", "1 0.5 0.5 0.5 0.5\n")
    with pytest.warns(UserWarning, match=r"has been changed \(labels/val/p0\.txt\)"):
        item = open_split(tmp_path, "val")[0]
    assert (item["boxes_xyxy"].tolist(), item["class_id"].tolist()) == ([[9, 6, 27, 18]], [7])
    save(tmp_path / "data.yaml", "names: [hole, dent]")
    with pytest.raises(Refused, match="a class that is not among the download's: hole, stain"):
        open_split(tmp_path, "val")


def test_a_file_written_from_bare_yolo_files_has_the_sites_classes(tmp_path):
    """Such a folder, as earlier releases handed out, numbers its classes 1 and 2. The site's are 3 and 7."""
    content = dataset(subsets=[""])
    shutil.rmtree(download(tmp_path / "data", None, content, layout="yolo") / ".flawboard")
    split = open_split(tmp_path / "data", "val", task="box")
    outputs, whole = simulated_for(open_split(download(tmp_path / "new", "box", content), "val"))
    with flawboard.Writer(split, tmp_path / "boxes.parquet") as writer:
        writer.update(outputs.keys(), list(outputs.values()))
    on_the_site = flawboard.Truth(content, TASKS["box"])
    assert flawboard.score(on_the_site, writer.path, 0).metrics == flawboard.score(on_the_site, whole, 0).metrics


def test_a_split_of_another_version_or_a_damaged_record_is_refused(tmp_path):
    with pytest.raises(Refused, match="from version 2 of cloth, but its track, cup/main, uses version 1"):
        open_split(download(tmp_path, "box", version=2), "val")
    for name in ("val.labels.json", "track.json"):
        save(tmp_path / ".flawboard" / name, '{"task": ')
        with pytest.raises(Refused, match=rf"{name} is damaged.*again"):
            open_split(tmp_path, "val")


def test_any_datasets_folder_opens_too_and_needs_its_task_only_to_be_scored(tmp_path):
    document = write_coco(tmp_path, {"train": 3, "val": 3})["train"]
    split = pickle.loads(pickle.dumps(open_split(tmp_path, "train")))
    assert sorted(id for item in split for id in item["class_id"]) == [1, 2]
    assert sorted(split.names) == sorted(image["file_name"] for image in document["images"])
    for call in (lambda: flawboard.Metric(split), lambda: flawboard.load_truth(tmp_path)):
        with pytest.raises(Refused, match="its task is not known"):
            call()
    with pytest.raises(Refused, match="no split called test"):
        open_split(tmp_path, "test")
    with pytest.raises(Refused, match="none twice"):
        split.select([0, 0])


def test_a_download_opens_without_its_organizers_own_task_and_says_what_scoring_needs(tmp_path):
    split = open_split(download(tmp_path, "welding"), "val")
    assert split[1]["class_id"].tolist() == [7]
    for call in (lambda: flawboard.Metric(split), lambda: flawboard.load_truth(tmp_path, "welding")):
        with pytest.raises(Refused, match="“welding”, which is not installed here"):
            call()
    with pytest.raises(Refused, match="“boxx” is not a task"):
        flawboard.load_truth(tmp_path, "boxx")
