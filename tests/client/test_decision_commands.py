"""`flawboard compare` on every task, and the same report from a site."""

import json
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

import flawboard
from tests.client.in_process import run
from tests.datasets import HEIGHT, WIDTH, annotation, save, write_coco

LINE = "images_per_part: 1\nspeed: 60\ndefect_share: 5%\nescape_cost: 100\nfalse_alarm_cost: 3\n"
FALSE_BOX = [5, 5, 10, 10]


def write_entry(folder, task, document, missed, false_alarms):
    """It misses the first so many defective images, and flags the first so many good ones. Returns its path."""
    boxes = {label["image_id"]: label["bbox"] for label in document["annotations"]}
    good = [image["id"] for image in document["images"] if image["id"] not in boxes]
    flagged = dict(list(boxes.items())[missed:]) | dict.fromkeys(good[:false_alarms], FALSE_BOX)
    if task in ("box", "mask"):
        return save(folder.with_suffix(".json"), [annotation(id, 1, box, score=1) for id, box in flagged.items()])
    names = {image["file_name"]: image["id"] in flagged for image in document["images"]}
    if task == "semantic":
        for name, is_flagged in names.items():
            save(folder / name, np.full((HEIGHT, WIDTH), is_flagged, np.uint8))
        return folder
    heading, answers = {"anomaly": ("score", ("0", "1")), "classification": ("class", ("good", "hole"))}[task]
    rows = [f"{name},{answers[is_flagged]}" for name, is_flagged in names.items()]
    return save(folder.with_suffix(".csv"), "\n".join([f"image,{heading}", *rows]))


@pytest.mark.parametrize("task", ["box", "mask", "anomaly", "semantic", "classification"])
def test_every_task_is_compared_offline(task, tmp_path):
    document = write_coco(tmp_path / "cloth", {"test": 24})["test"]
    first = write_entry(tmp_path / "a", task, document, 0, 2)
    second = write_entry(tmp_path / "<b>", task, document, 4, 0)
    line = save(tmp_path / "line.yaml", LINE)
    command = ("compare", tmp_path / "cloth", first, second, "--task", task, "--line", line)
    declared = ("--threshold", f"{first.name}=0.5", "--threshold", "<b>=0.5", "--latency", "a=1200")
    files = ("--html", tmp_path / "report.html", "--workbook", tmp_path / "report.xlsx")
    printed = json.loads(run(*command, *declared, *files, "--json").stdout)
    costs = [entry["cost"]["per_quantity"]["value"] for entry in printed["entries"]]
    assert costs == pytest.approx([950 * 3 * 2 / 8, 50 * 100 * 4 / 16])
    assert [entry["keeps_up"] for entry in printed["entries"]] == [False, None]
    truth = flawboard.load_truth(tmp_path / "cloth", task)
    given = {"thresholds": {"a": 0.5, "<b>": 0.5}, "latencies": {"a": 1200}}
    assert printed == json.loads(
        json.dumps(flawboard.compare(truth, {"a": first, "<b>": second}, line, **given).as_dict())
    )

    page = (tmp_path / "report.html").read_text()
    assert (page.count("data:image/jpeg"), "&lt;b&gt; fails" in page, "<b> fails" in page) == (4, True, False)
    assert openpyxl.load_workbook(tmp_path / "report.xlsx")["Entries"]["C1"].value == "<b>"
    assert "chosen on the other half" in run(*command).stdout


def test_the_offline_pages_need_no_settings_of_a_site(tmp_path):
    document = write_coco(tmp_path / "cloth", {"test": 24})["test"]
    looms = [f"{image['file_name']},{image['id'] % 2}" for image in document["images"]]
    save(tmp_path / "cloth" / "metadata.csv", "\n".join(["image,loom", *looms]))
    write_entry(tmp_path / "a", "anomaly", document, 2, 2)
    save(tmp_path / "line.yaml", LINE)
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    for command, words in {"compare --line line.yaml --latency a=35": ">yes<", "score --by loom": "loom"}.items():
        arguments = f"{command} cloth a.csv --task anomaly --html page.html".split()
        subprocess.run([sys.executable, "-m", "flawboard", *arguments], cwd=tmp_path, env=environment, check=True)
        assert words in (tmp_path / "page.html").read_text()


def test_compare_says_what_is_wrong(tmp_path):
    document = write_coco(tmp_path / "cloth", {"test": 12})["test"]
    entry = write_entry(tmp_path / "a", "anomaly", document, 0, 0)
    command = ("compare", "--task", "anomaly", "--line", save(tmp_path / "line.yaml", LINE), tmp_path / "cloth", entry)
    for more, cause in {
        ("--threshold", "0.5"): "such as a=0.5",
        ("--threshold", "b=0.5"): "There is no entry called b. The entries are: a.",
        ("--threshold", "a=nan"): "must be a finite number",
        ("--latency", "a=-1"): "above 0",
        (entry,): "given twice",
        (save(tmp_path / "c.csv", "image,score\nnone.png,1"),): "The entry c is refused.",
    }.items():
        assert cause in run(*command, *more, status=1).stderr


def test_a_declared_threshold_and_a_line_reach_the_sites_report(empty_site, tmp_path):
    write_coco(tmp_path / "cloth", {"val": 3, "test": 24})
    token = empty_site.add_user("ada", "--admin")
    empty_site.run("host", tmp_path / "cloth", "--task", "box", "--name", "cloth")
    empty_site.run("submit", "cloth", save(tmp_path / "none.json", []), "--threshold", "0", "--wait", token=token)
    assert "not described yet" in empty_site.run("decision", "cloth", token=token, status=1).stderr
    files = ("--line", save(tmp_path / "line.yaml", LINE), "--html", "report.html", "--workbook", "report.xlsx")
    assert "0.0, declared by the entry" in empty_site.run("decision", "cloth", *files, token=token).stdout
    (entry,) = empty_site.client(token).decision("cloth")["entries"]
    assert entry["cost"]["per_quantity"]["value"] == pytest.approx(5000)
    assert "<strong>5,000</strong>" in (tmp_path / "report.html").read_text()
    assert dict(openpyxl.load_workbook(tmp_path / "report.xlsx")["Line"].values)["defect_share"] == 0.05
