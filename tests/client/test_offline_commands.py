import json

import flawboard
from flawboard_eval.synthetic.fabric import write_dataset
from tests.client.in_process import run
from tests.datasets import noise, results, save, write_coco


def test_score_prints_what_the_library_gives(tmp_path):
    file = save(tmp_path / "predictions.json", results(write_coco(tmp_path / "cloth")["val"], 0.5))
    options = ("--task", "mask", "--split", "valid", "--iou-thresholds", "0.3,0.6", "--class-agnostic")
    printed = json.loads(run("score", tmp_path / "cloth", file, *options, "--json").stdout)
    report = flawboard.score(
        flawboard.load_truth(tmp_path / "cloth", "mask", split="val", iou_thresholds=[0.3, 0.6], class_agnostic=True),
        file,
    )
    assert printed == json.loads(json.dumps(report.as_dict()))
    assert f"{report.metrics['vision']:.4f}" in run("score", tmp_path / "cloth", file, *options).stdout
    assert "not a task" in run("score", tmp_path / "cloth", file, "--task", "boxes", status=1).stderr


def test_host_says_how_to_remedy_what_blocks_and_leaves_nothing_behind(empty_site, tmp_path):
    name = write_coco(tmp_path / "cloth")["test"]["images"][0]["file_name"]
    save(tmp_path / "cloth/test" / name, "not a picture")
    report = json.loads(run("audit", tmp_path / "cloth", "--task", "box", "--json").stdout)
    assert (report["blocked"], report["findings"][0]["examples"][0]["path"]) == (True, f"test/{name}")
    host = ("host", tmp_path / "cloth", "--task", "box", "--name", "cloth")
    assert "--remedy unreadable-image=exclude" in run(*host, status=1).stderr
    assert "test   23      hidden" in run(*host, "--remedy", "unreadable-image=exclude").stdout
    assert "hosted already" in run(*host, status=1).stderr


def test_offline_training_takes_the_remedies_of_an_import(tmp_path):
    write_dataset(tmp_path / "cloth", 11, {"train": 12, "test": 6})
    save(min((tmp_path / "cloth").rglob("*.jpg")), "not a picture")
    train = ("baseline", "train", "texture-adaptive", tmp_path / "cloth", "--out", tmp_path / "out")
    assert "Images that cannot be read (1)" in run(*train, status=1).stderr
    assert "ap50" in run(*train, "--remedy", "unreadable-image=exclude").stdout


def test_a_backup_of_a_data_folder_without_a_site_fails(empty_site, tmp_path):
    failed = run("backup", tmp_path / "site.tar", status=1)
    assert "has no users or datasets" in failed.stderr
    assert not (tmp_path / "site.tar").exists()


def test_audit_prints_roles_gates_a_script_and_follows_an_edited_layout(tmp_path):
    write_coco(tmp_path / "cloth")
    save(tmp_path / "cloth/rig photos/side.png", noise(0))
    audit = ("audit", tmp_path / "cloth", "--strict")
    blocked = run(*audit, status=1)
    assert blocked.stdout.splitlines()[1].startswith("rig photos  unexplained")
    assert "--role 'rig photos/*.png=leave-out'" in blocked.stdout
    assert "unexplained-picture" in blocked.stderr
    assert "BLOCKS" not in run(*audit, "--role", "rig photos/*.png=leave-out").stdout
    edited = run("audit", tmp_path / "cloth", "--print-layout").stdout.replace("unexplained:", "leave-out:")
    report = json.loads(run(*audit, "--layout-file", save(tmp_path / "layout.yaml", edited), "--json").stdout)
    assert (report["images"], [row["folder"] for row in report["roles"] if row["role"] == "leave-out"]) == (
        36,
        ["rig photos"],
    )
