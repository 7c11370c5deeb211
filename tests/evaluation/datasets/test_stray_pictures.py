"""Pictures that show labels never pass for photos, wherever they lie and whatever they are called."""

import io
import json
import os

import numpy as np
import pytest
from PIL import Image, ImageDraw

from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import MODALITIES, VISIBLE
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers import read_dataset
from flawboard_eval.datasets.roles import Role, by_folder
from flawboard_eval.io.tree import Entry
from tests.evaluation.datasets.synthetic_layouts import WRITERS, shots

RUNS = int(os.environ.get("TEST_STRAY_RUNS", "6"))
MISLEADING = ("vis", "images", "data", "rgb", "thermal", "ir", "depth", "gt", "masks", "good", "val", "test", "hole")
INKS = ((255, 0, 0), (0, 255, 0), (0, 80, 255), (255, 220, 0), (255, 0, 255))


def entries_of(files):
    entries = []
    for path, content in files.items():
        if isinstance(content, np.ndarray):
            kind = Image.registered_extensions()[f".{path.rpartition('.')[2].lower()}"]
            file = io.BytesIO()
            Image.fromarray(content).save(file, kind, **({"quality": 90} if kind == "JPEG" else {}))
            content = file.getvalue()
        elif not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        entries.append(Entry.of(path, content))
    return sorted(entries, key=lambda entry: entry.path)


def colored(shot, rng):
    palette = np.array([INKS[rng.integers(5)], INKS[rng.integers(5)]], np.uint8)
    palette[0] = ((0, 0, 0), (68, 1, 84), (255, 255, 255))[rng.integers(3)]
    return palette[shot.mask // 255]


def drawn_on(shot, rng):
    image = Image.fromarray(shot.pixels)
    pen, ink = ImageDraw.Draw(image, "RGBA"), INKS[rng.integers(5)]
    x, y, across, down = shot.box
    corners = (x, y, x + across - 1, y + down - 1)
    style = rng.integers(3)
    if style == 0:
        pen.rectangle(corners, fill=(*ink, int(rng.integers(90, 256))))
    else:
        pen.rectangle(corners, outline=ink, width=int(rng.integers(1, 4)))
    if style == 2:
        pen.text((x, y + down + 1), "hole", fill=ink)
    return np.asarray(image)


STRAYS = (lambda shot, rng: shot.mask, lambda shot, rng: shot.mask // 255, colored, drawn_on, drawn_on)


def word(rng):
    invented = "".join(rng.choice(list("bcdfghklmnpqrsvwxz"), rng.integers(3, 9)))
    return str(rng.choice(MISLEADING)) if rng.random() < 0.35 else invented


def strays_for(files, all_shots, rng):
    """One kind of stray for some of the defective photos, named in one way, as a script would save them."""
    kind, folder_word, name_word = int(rng.integers(len(STRAYS))), word(rng), word(rng)
    suffix = "png" if kind == 1 else str(rng.choice(["png", "jpg", "bmp"]))
    where, naming = rng.integers(5), rng.integers(4)
    strays = {}
    for shot in [shot for shot in all_shots if shot.box][rng.integers(4) :]:
        *folders, _ = next(path for path, content in files.items() if content is shot.pixels).split("/")
        places = (
            folders,
            [*folders, folder_word],
            [*folders[:-1], folder_word],
            [folder_word],
            [folder_word, *folders],
        )
        names = (shot.name, f"{shot.name}_{name_word}", f"{name_word}-{shot.name}", f"{word(rng)}{rng.integers(999)}")
        path = "/".join((*places[where], f"{names[naming]}.{suffix}"))
        if path not in files:
            strays[path] = STRAYS[kind](shot, rng)
    return strays


def handed_out(dataset):
    return {sample.files[kind].path for sample in dataset.samples for kind in MODALITIES if kind in sample.files}


@pytest.mark.parametrize("wrapper", ["", "export v2/"])
@pytest.mark.parametrize("layout", WRITERS)
def test_each_layout_imports_whole_with_no_options_and_again_from_its_layout_file(layout, wrapper):
    all_shots = shots(1)
    entries = entries_of({wrapper + path: content for path, content in WRITERS[layout](all_shots).items()})
    prepared = prepare(entries, Plan(similarity=2))
    dataset = prepared.dataset
    assert [finding for finding in dataset.findings if finding.blocks] == []
    assert {role for role, _ in dataset.roles.values()} & {Role.LEFT_OUT, Role.UNEXPLAINED} == set()
    assert len(dataset.samples) == len(all_shots)
    for shot in all_shots:
        (sample,) = (sample for sample in dataset.samples if shot.name in sample.name)
        boxes = [tuple(map(round, instance.box)) for instance in instances_of(sample.labels)]
        assert (sample.subset, sample.split, sample.labels.defective) == ("", shot.split, bool(shot.box))
        assert boxes == ([shot.box] if shot.box and layout != "class_folders" else [])
    again = prepare(entries, Plan(similarity=2, layout_file=dataset.layout_file)).dataset
    assert (again.samples, again.subsets, again.roles, again.findings) == (
        dataset.samples,
        dataset.subsets,
        dataset.roles,
        dataset.findings,
    )


def settled_by_an_owner(files, strays):
    """The import, once an owner who knows the files has answered what the audit asks, and nothing else."""
    entries, roles = entries_of(files | strays), {}
    true_roles = read_dataset(entries_of(files)).roles
    for _ in range(6):
        dataset = prepare(entries, Plan(similarity=2, roles=roles)).dataset
        assert dataset.roles.keys() == files.keys() | strays.keys()
        assert sum(row.count for row in by_folder(dataset.roles)) == len(entries)
        blocking = [finding for finding in dataset.findings if finding.blocks]
        if not blocking:
            return dataset
        shown = {sample.path: [file.path for file in sample.files.values()] for sample in dataset.samples}
        for finding in blocking:
            asked = [finding.path] if finding.check == "unexplained-picture" else shown.get(finding.path, [])
            roles |= {path: Role.LEFT_OUT for path in strays if path in asked or path in finding.detail}
            if finding.check == "unexplained-picture" and finding.path in files:
                roles[finding.path] = true_roles[finding.path].role
    raise AssertionError(f"The audit still blocks: {blocking[:3]}")


@pytest.mark.parametrize("layout", WRITERS)
def test_every_file_is_accounted_for_and_no_stray_reaches_a_participant(layout):
    for run in range(RUNS):
        rng = np.random.default_rng([run, list(WRITERS).index(layout)])
        all_shots = shots(run)
        files = WRITERS[layout](all_shots)
        photos = {path: shot for path in files for shot in all_shots if files[path] is shot.pixels}
        strays = strays_for(files, all_shots, rng) | strays_for(files, all_shots, rng)
        dataset = settled_by_an_owner(files, strays)
        assert handed_out(dataset) & strays.keys() == set(), run
        assert {path for path, (role, _) in dataset.roles.items() if role is Role.PHOTO} == photos.keys(), run
        verdicts = {sample.files[VISIBLE].path: (sample.split, sample.labels.defective) for sample in dataset.samples}
        assert verdicts == {path: (shot.split, bool(shot.box)) for path, shot in photos.items()}, run
