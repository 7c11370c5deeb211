"""Every command that prints a result prints it as JSON on request, and then nothing else."""

import inspect
import json

from docs.generate import all_commands
from flawboard.cli.plans import CommandWithPlan
from tests.client.in_process import run
from tests.datasets import corrected, results, save, write_coco

RUN_UNTIL_STOPPED = {"serve", "demo", "web", "worker", "scheduler"}
CUP = """
slug: cup
visibility: public
rules: Be fair.
tracks: [{slug: boxes, task: box, dataset: cloth, phases: [{slug: main, final_entries: 1}]}]
"""


def test_every_command_with_a_result_takes_json_and_looks_at_it():
    without = set()
    for path, command in all_commands().items():
        function = command.callback.__wrapped__
        function = function._command if isinstance(function, CommandWithPlan) else function
        has_flag = any((option.name, option.opts) == ("as_json", ["--json"]) for option in command.params)
        body = inspect.getsource(function).partition("-> None:")[2]
        if not (has_flag and "as_json" in body):
            without.add(path.removeprefix("flawboard "))
    assert without == RUN_UNTIL_STOPPED


def test_the_commands_without_a_site(tmp_path):
    def answer(*arguments):
        return json.loads(run(*arguments, "--json").stdout)

    write_coco(tmp_path)
    assert [task["name"] for task in answer("tasks")] == ["box", "mask", "anomaly", "semantic", "classification"]
    assert ("texture-adaptive", "box") in [(recipe["name"], recipe["task"]) for recipe in answer("baseline", "list")]
    assert {tuple(setting) for setting in answer("baseline", "list", "texture-adaptive").values()} == {
        ("default", "meaning")
    }
    assert answer("audit", tmp_path, "--print-layout") == {
        "layout_file": run("audit", tmp_path, "--print-layout").stdout
    }


def test_a_challenge_from_its_dataset_to_its_end(empty_site):
    site = empty_site
    documents = write_coco(site.folder / "cloth")
    save(site.folder / "cup.yaml", CUP)
    save(site.folder / "boxes.json", results(documents["test"]))

    def answer(line, token=None, status=0):
        return json.loads(site.run(*line.split(), "--json", token=token, status=status).stdout)

    boss = answer("user add boss --organizer")["token"]
    ada = answer("user add ada")["token"]
    hosted = answer("host cloth --task box --name plain --keep-names")
    assert (hosted["page"], hosted["splits"][-1]) == (
        "/challenges/plain/tracks/plain/",
        {"name": "test", "images": 24, "access": "hidden"},
    )
    assert answer("dataset import cloth cloth --keep-names", boss)["status"] == "ready"
    assert answer("dataset preview cloth 1 sample", boss) == {"folder": "sample", "splits": ["train", "val", "test"]}
    assert answer("dataset layout cloth 1", boss) == {
        "layout_file": site.run("dataset", "layout", "cloth", 1, token=boss).stdout
    }
    assert answer("dataset publish cloth 1", boss)["status"] == "published"
    assert answer("dataset withdraw cloth 1", boss)["number"] == 1
    assert answer("dataset reinstate cloth 1", boss)["number"] == 1
    assert answer("dataset download cloth 1 copy --split val", boss) == {"folder": "copy", "splits": ["val"]}
    corrected(site.folder / "cloth/test", documents["test"])
    assert answer("dataset import cloth cloth", boss)["number"] == 2
    assert answer("dataset discard cloth 2", boss) == {"dataset": "cloth", "discarded": 2}

    assert answer("challenge apply cup.yaml --dry-run", boss)["is_new"] is True
    assert answer("challenge apply cup.yaml", boss)["slug"] == "cup"
    assert answer("challenge export cup", boss) == {"yaml": site.client(boss).export("cup")}
    assert answer("api GET challenges/cup/configuration/", boss) == site.client(boss).export("cup")
    joined = site.run("join", "cup", "--accept-rules", "--team-name", "Weavers", "--json", token=ada)
    assert (json.loads(joined.stdout)["team"], "Be fair." in joined.stderr) == ("Weavers", True)
    assert answer("download cup data --split val", ada)["splits"] == ["val"]
    entry = answer("submit cup boxes.json --wait", ada)["id"]
    assert answer(f"final {entry}", ada)["final"] is True
    assert answer(f"attach {entry} boxes.json", ada)["model_name"] == "boxes.json"
    assert answer("challenge rescore cup --metric ap50", boss)["metric"] == "ap50"
    assert answer("challenge score-again --track cup", boss) == {"submissions": []}
    assert answer("challenge publish cup main", boss)["slug"] == "main"
    site.run("host", "--dataset", "cloth", "--task", "box", "--name", "spare", "--visibility", "draft")
    assert answer("challenge delete spare --yes", boss) == {"deleted": "spare"}

    assert [(check["check"], check["healthy"]) for check in answer("doctor --only workers", status=1)] == [
        ("workers", False)
    ]
    assert answer("user disable ada") == {"username": "ada", "disabled": True}
    assert set(answer("user reset ada")) == {"username", "password"}
