"""Predictions as people really save them: the same score as the clean file, or a refusal that names the cause."""

import gzip
import io
import json
import re
import zipfile
from compression import zstd

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from pycocotools import mask as coco_mask

import flawboard
from flawboard_eval.io import jsons
from tests.datasets import HEIGHT, WIDTH, annotation, coco, ring, save, tarred, zipped

NAMES = {7: "0001.png", 8: "café 2.png", 9: "x.y.png"}
TRUTHS = [annotation(7, 1, [4, 4, 20, 16]), annotation(8, 2, [30, 10, 16, 24]), annotation(9, 1, [0, 8, 12, 12])]
ROWS = [
    (7, 1, [4.5, 4, 20, 16], 0.9),
    (8, 2, [30, 12.5, 16, 24], 0.75),
    (8, 1, [2, 2, 9, 9], 0.85),
    (9, 1, [0, 8, 12, 12], 0.125),
]
CLEAN = [
    {"image_id": image, "category_id": category, "bbox": box, "score": score} for image, category, box, score in ROWS
]


@pytest.fixture
def score(tmp_path):
    def scored(content, name="predictions.json", task="box", document=None):
        truth = flawboard.load_truth(save(tmp_path / "truth.json", document or coco(NAMES, TRUTHS)), task)
        return flawboard.score(truth, content if name is None else save(tmp_path / name, content), resamples=0)

    return scored


def table(header="image,category_id,x,y,w,h,score", separator=",", point=".", image=NAMES.get, category=str, end="\n"):
    rows = [
        [str(image(id)), category(kind), *(str(value).replace(".", point) for value in (*box, score))]
        for id, kind, box, score in ROWS
    ]
    return end.join([header.replace(",", separator), *map(separator.join, rows)]) + end


def workbook(other_sheet=("Summary", "visible")):
    book = openpyxl.Workbook()
    other = book.create_sheet()
    other.append([other_sheet[0], "image"])
    other.sheet_state = other_sheet[1]
    for row in [
        ["My results"],
        [],
        ["Image", "Class", "X", "Y", "Width", "Height", "Confidence"],
        *([NAMES[id], kind, *box, score] for id, kind, box, score in ROWS),
    ]:
        book.active.append(row)
    book.move_sheet(other, -1)
    book.active = 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(rows):
    pa.parquet.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def yolo(polygons=False):
    files = {}
    for id, kind, (x, y, w, h), score in ROWS:
        values = ring([x, y, w, h]) if polygons else [x + w / 2, y + h / 2, w, h]
        line = " ".join(
            map(str, [kind - 1, *(value / (WIDTH, HEIGHT)[at % 2] for at, value in enumerate(values)), score])
        )
        files[name] = files.get(name := f"predict/labels/{NAMES[id][:-4]}.txt", "") + line + "\r\n"
    return zipped(files | {"predict/results.csv": "epoch,time\n1,2", "predict/labels/classes.txt": "hole"})


SAME = {
    "indented.json": json.dumps(CLEAN, indent=2),
    "powershell.json": json.dumps(CLEAN).encode("utf-16"),
    "quoted.json": [
        {key: [str(side) for side in value] if key == "bbox" else str(value) for key, value in item.items()}
        for item in CLEAN
    ],
    "floats.json": [
        item | {"image_id": float(item["image_id"]), "category_id": float(item["category_id"])} for item in CLEAN
    ],
    "extras.json": [item | {"area": float("nan"), "note": "},{", "more": [{"a": 1}, {"b": 2}]} for item in CLEAN],
    "stems.json": [item | {"image_id": {7: 1, 8: "café 2", 9: "x.y"}[item["image_id"]]} for item in CLEAN],
    "wrapped.json": {"annotations": CLEAN},
    "no-ending": json.dumps(CLEAN),
    "predictions.json.gz": gzip.compress(json.dumps(CLEAN).encode()),
    "predictions.json.zst": zstd.compress(json.dumps(CLEAN).encode()),
    "predictions.tar.zst": tarred("run/predictions.json", json.dumps(CLEAN).encode(), "w:zst"),
    "zstd.zip": zipped({"predictions.json": CLEAN}, zipfile.ZIP_ZSTANDARD),
    "folder.zip": zipped(
        {"run/predictions.json": CLEAN, "run/args.json": {"seed": 1}, "__MACOSX/run/._predictions.json": "x"}
    ),
    "boxes.zip": yolo(),
    "polygons.zip": yolo(polygons=True),
    "clean.csv": table(),
    "excel-german.csv": ("\ufeffsep=;\r\n" + table(separator=";", point=",", end="\r\n") + ";;;;;;\r\n").encode(),
    "excel-windows.csv": table(end="\r\n").encode("cp1252"),
    "excel-unicode.tsv": table(separator="\t", end="\r\n").encode("utf-16"),
    "old-mac.csv": table(end="\r"),
    "titled.csv": "Results of run 4, final\n\n" + table("File Name,Class,X,Y,W,H,Confidence").replace("\n", "\n\n"),
    "spaced.csv": table(separator=", "),
    "trailing.csv": table(end=",\n").replace("score,", "score"),
    "joined.csv": table().replace("\nx.y", "\nimage,category_id,x,y,w,h,score\nx.y"),
    "ids.csv": table("image_id,category_id,x,y,w,h,score", image=float),
    "zeros-lost.csv": table(image={7: 1, 8: "CAFÉ 2", 9: "x.y"}.get),
    "no-break-space.csv": table().replace("café 2", "café\xa02"),
    "paths.csv": table(
        image=lambda id: f"C:\\data\\test\\{NAMES[id]}", category=lambda kind: ["", "Hole", "stain"][kind]
    ),
    "pandas.csv": ",image_id,category_id,bbox,score\n"
    + "".join(f'{at},{id},{kind},"{box}",{score}\n' for at, (id, kind, box, score) in enumerate(ROWS)),
    "corners.csv": "image_id,cls,xmin,ymin,xmax,ymax,conf\n"
    + "".join(f"{id},{kind - 1},{x},{y},{x + w},{y + h},{score:.1%}\n" for id, kind, (x, y, w, h), score in ROWS),
    "excel-unicode.txt": table(separator="\t", end="\r\n").encode("utf-16"),
    "beside-the-truth.csv": table(
        "image,label,predicted_class,pred_x,pred_y,pred_w,pred_h,pred_score", category=lambda kind: f"{3 - kind},{kind}"
    ),
    "beside-the-truth-2.csv": table("image,label,prediction,x,y,w,h,score", category=lambda kind: f"{3 - kind},{kind}"),
    "image-size.csv": table(
        "image,class,width,height,box_x,box_y,box_w,box_h,score", category=lambda kind: f"{kind},{WIDTH},{HEIGHT}"
    ),
    "roboflow.csv": "image_id,class,x,y,width,height,confidence,detection_id\n"
    + "".join(f"{id},{kind},{x + w / 2},{y + h / 2},{w},{h},{score},a\n" for id, kind, (x, y, w, h), score in ROWS),
    "book.xlsx": workbook(),
    "hidden-sheet.xlsx": workbook(("score", "hidden")),
    "lists.parquet": parquet(CLEAN),
}


@pytest.mark.parametrize("name", SAME)
def test_it_scores_as_the_clean_file_does(score, name):
    assert score(SAME[name], name).metrics == pytest.approx(score(CLEAN).metrics, abs=1e-9)


def test_leading_zeros_mark_a_name_where_it_could_be_taken_for_an_id(score):
    classes = [{"id": 1, "name": "002"}, {"id": 2, "name": "001"}]
    document = coco({1: "002.png", 2: "001.png"}, [annotation(1, 1, [4, 4, 20, 16])], classes)
    for image, name in (("002", "002"), ("1", "2")):
        rows = f"image_id,class_name,x,y,w,h,score\n{image},{name},4,4,20,16,1"
        assert score(rows, "p.csv", document=document).metrics["ap"] == 1


@pytest.mark.parametrize("size", [1, 7, 60])
def test_wherever_json_is_cut_into_slices_it_means_the_same(score, monkeypatch, size):
    expected = score(CLEAN).metrics
    monkeypatch.setattr(jsons, "SLICE_BYTES", size)
    assert score(SAME["extras.json"]).metrics == score(SAME["indented.json"]).metrics == expected
    with pytest.raises(flawboard.Refused, match="record 4: Expected `float"):
        score([*CLEAN[:3], CLEAN[3] | {"score": "high"}])


def test_arrays_from_a_training_loop(score):
    outputs = {
        name: {
            "boxes": np.array([[x, y, x + w, y + h] for image, _, (x, y, w, h), _ in ROWS if image == id], np.float32),
            "labels": np.array([row[1] for row in ROWS if row[0] == id]),
            "scores": np.array([row[3] for row in ROWS if row[0] == id]),
        }
        for id, name in NAMES.items()
    }
    columns = {key: np.array([item[key] for item in CLEAN]) for key in CLEAN[0]}
    records = [{key: np.array(value) for key, value in item.items()} for item in CLEAN]
    for values in (outputs, columns, records, pa.Table.from_pylist(CLEAN)):
        assert score(values, None).metrics == score(CLEAN).metrics
    with pytest.raises(flawboard.Refused, match="Join them into one list"):
        score({"Cable": CLEAN}, None)


def test_masks_in_every_container(score):
    encoded = [item | {"segmentation": coco_mask.frPyObjects([ring(item["bbox"])], HEIGHT, WIDTH)[0]} for item in CLEAN]
    plain = [
        item | {"segmentation": item["segmentation"] | {"counts": item["segmentation"]["counts"].decode()}}
        for item in encoded
    ]
    spelt = "image_id,category_id,score,segmentation\n" + "".join(
        f'{item["image_id"]},{item["category_id"]},{item["score"]},"{item["segmentation"]}"\n' for item in plain
    )
    drawn = {id: [item for item in encoded if item["image_id"] == id] for id in NAMES}
    outputs = {
        id: {
            "masks": [coco_mask.decode(item["segmentation"])[None] * 0.9 for item in records],
            "labels": [item["category_id"] for item in records],
            "scores": [item["score"] for item in records],
        }
        for id, records in drawn.items()
    }
    expected = score(plain, task="mask").metrics
    for content, name in (
        (parquet(plain), "a.parquet"),
        (spelt, "a.csv"),
        (yolo(polygons=True), "a.zip"),
        (encoded, None),
        (outputs, None),
    ):
        assert score(content, name, "mask").metrics == pytest.approx(expected), name


def test_ultralytics_ids_are_index_plus_one_whatever_the_truth_calls_its_classes(score):
    document = coco(
        NAMES,
        [truth | {"category_id": truth["category_id"] - 1} for truth in TRUTHS],
        [{"id": 0, "name": "hole"}, {"id": 1, "name": "stain"}],
    )
    written = [
        item | {"file_name": NAMES[item["image_id"]], "image_id": {7: 1, 8: "café 2", 9: "x.y"}[item["image_id"]]}
        for item in CLEAN
    ]
    report = score(written, document=document)
    assert (report.metrics, report.counts) == (score(CLEAN).metrics, {"hole": 3, "stain": 1})


REFUSED = {
    "cut.json": (json.dumps(CLEAN)[:-9], "cut short"),
    "python.json": (str(CLEAN), "not valid JSON: line 1"),
    "lines.json": ("\n".join(map(json.dumps, CLEAN)), "not a JSON list"),
    "empty.json": ("", "empty.json is empty"),
    "unscored.json": (
        [{key: value for key, value in item.items() if key != "score"} for item in CLEAN],
        "record 1: there is no `score`",
    ),
    "infinite.json": ([CLEAN[0] | {"score": float("inf")}], "not a finite number"),
    "vast.json": ([CLEAN[0] | {"bbox": [0, 0, 1e6, 1e6]}], "far outside"),
    "five.json": ([CLEAN[0] | {"bbox": [1, 2, 3, 4, 5]}], "record 1.*bbox"),
    "above.json": ([item | {"category_id": item["category_id"] + 1} for item in CLEAN], "take 1 from each"),
    "two-runs.zip": (zipped({"a.json": CLEAN, "b.json": CLEAN}), "a.json and b.json both predict"),
    "pictures.zip": (zipped({"a.jpg": "x"}), "holds no predictions, only a.jpg"),
    "pixels.zip": (zipped({"0001.txt": "0 10 10 5 5 0.9"}), "0001.txt, line 1.*fractions"),
    "headless.csv": (table().partition("\n")[2], "no header row"),
    "words.csv": (table().replace("0.75", "n/a"), "row 3: .*score"),
    "ambiguous.csv": (
        table(separator="\t").replace("30\t", "1,030\t").replace("4.5", "4"),
        "row 3.*decimals or thousands",
    ),
    "unquoted.csv": (table(point=","), "row 2: 9 cells"),
    "a.rar": (b"Rar!\x1a\x07", "zip or tar.gz"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_the_file_and_the_cause(score, name):
    content, words = REFUSED[name]
    with pytest.raises(flawboard.Refused, match=words):
        score(content, name)


def test_one_refusal_lists_the_first_few_faults_of_each_kind(score):
    faulty = [
        *(CLEAN[0] | {"image_id": 100 + at} for at in range(5)),
        CLEAN[0] | {"category_id": 9},
        CLEAN[0] | {"bbox": [1, 1, -1, 1]},
    ]
    with pytest.raises(flawboard.Refused) as refusal:
        score(faulty)
    assert re.findall(r"record (\d)|and (\d) more", str(refusal.value)) == [
        ("1", ""),
        ("2", ""),
        ("3", ""),
        ("", "2"),
        ("6", ""),
        ("7", ""),
    ]


@pytest.mark.parametrize(
    ("predictions", "words"),
    [
        ([], "no predictions"),
        (CLEAN[:3], "No score is below 0.25"),
        ([item | {"bbox": [x, y, x + w, y + h]} for item in CLEAN for x, y, w, h in [item["bbox"]]], "only as corners"),
        ([CLEAN[0] | {"score": at / 200} for at in range(103)], "3 predictions were dropped by the cap"),
        (CLEAN[3:] * 30, "few distinct scores"),
        ([item | {"score": item["score"] * 100} for item in CLEAN], "Scores run from 12.5 to 90"),
    ],
)
def test_a_file_that_looks_unintended_is_scored_with_a_warning(score, predictions, words):
    assert score(CLEAN).warnings == []
    assert any(words in warning for warning in score(predictions).warnings)


def test_subsets_that_share_ids_need_a_file_each(tmp_path):
    for subset in ("Cable", "Wood"):
        save(tmp_path / f"truth/{subset}/val/_annotations.coco.json", coco(NAMES, TRUTHS))
    truth = flawboard.load_truth(tmp_path / "truth", "box")
    with pytest.raises(flawboard.Refused, match="a file or folder for each subset"):
        flawboard.score(truth, CLEAN)
    report = flawboard.score(
        truth, save(tmp_path / "a.zip", zipped({"cable.bbox.json": CLEAN, "cable.segm.json": "unread"}))
    )
    assert report.metrics["ap"] == report.subsets["Cable"]["ap"] / 2 > 0
    assert report.warnings == ["There are no predictions for Wood."]


def test_what_could_mean_two_things_is_refused(score):
    with pytest.raises(flawboard.Refused, match="tables on several sheets"):
        score(workbook(("score", "visible")), "book.xlsx")
    with pytest.raises(flawboard.Refused, match="bbox_mode"):
        score([item | {"bbox_mode": 0} for item in CLEAN])


def test_predictions_for_a_subset_that_is_not_scored_earn_nothing(tmp_path, score):
    for subset in ("Cable", "Wood"):
        save(tmp_path / f"both/{subset}/val/_annotations.coco.json", coco(NAMES, TRUTHS))
    truth = flawboard.load_truth(tmp_path / "both", "box", subsets=["Cable"], cap=np.int64(100))
    files = zipped({"Cable.json": CLEAN[:1], "Wood.json": CLEAN[1:]})
    rows = parquet([item | {"subset": "Wood" if at else "Cable"} for at, item in enumerate(CLEAN)])
    for name, content in (("a.zip", files), ("a.parquet", rows)):
        assert flawboard.score(truth, save(tmp_path / name, content)).metrics["ap"] == score(CLEAN[:1]).metrics["ap"]
    for wrong in (save(tmp_path / "Wood.json", CLEAN), [CLEAN[0] | {"file_name": "Wood/0001.png"}]):
        with pytest.raises(flawboard.Refused, match="subset"):
            flawboard.score(truth, wrong)
