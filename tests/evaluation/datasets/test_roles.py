"""What each file is taken for in datasets as people really have them, and how an owner settles the rest."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from flawboard_eval.datasets.audit.content import check_stored
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.model import THERMAL, VISIBLE
from flawboard_eval.datasets.patterns import Matcher, cover, cover_by_folder, exactly
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import Role, by_folder
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Refused
from tests.evaluation.datasets import synthetic_layouts as layouts
from tests.evaluation.datasets.synthetic_layouts import HEIGHT, WIDTH, shots
from tests.evaluation.datasets.test_stray_pictures import colored, drawn_on, entries_of

SHOTS = shots(2)
BAD = [shot for shot in SHOTS if shot.box]
RNG = np.random.default_rng


def imported(files, **options):
    return prepare(entries_of(files), Plan.of(options | {"similarity": 2})).dataset


def blocking(dataset):
    return sorted((finding.check, finding.path) for finding in dataset.findings if finding.blocks)


def having(dataset, role):
    return {path for path, file_role in dataset.roles.items() if file_role.role is role}


def classes(dataset):
    return {subset.name: [category.name for category in subset.classes] for subset in dataset.subsets}


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_dataset_as_mfnet_ships_imports_with_no_options(suffix):
    files = {f"{split}.txt": "\n".join(s.name for s in SHOTS if s.split == split) for split in ("train", "test")}
    for shot in SHOTS:
        heat = shot.pixels[::-1, ::-1, 1]
        files[f"images/{shot.name}.png"] = np.dstack([shot.pixels, heat])
        files[f"labels/{shot.name}.png"] = shot.mask // 255
        files[f"visual/{shot.name}.{suffix}"] = np.array([(0, 0, 0), (64, 0, 128)], np.uint8)[shot.mask // 255]
        files[f"seperated_images/{shot.name}_rgb.{suffix}"] = shot.pixels
        files[f"seperated_images/{shot.name}_th.{suffix}"] = heat
    dataset = imported(files)
    assert blocking(dataset) == []
    assert having(dataset, Role.PHOTO) == {f"images/{shot.name}.png" for shot in SHOTS}
    assert having(dataset, Role.LEFT_OUT) == {path for path in files if path.startswith(("visual", "seperated"))}


def test_an_overlay_beside_a_test_image_blocks_and_one_choice_settles_it():
    overlays = {f"test/{shot.name}_overlay.png": drawn_on(shot, RNG(0)) for shot in BAD[2:]}
    files = layouts.coco(SHOTS) | overlays
    dataset = imported(files)
    assert blocking(dataset) == [("unexplained-picture", path) for path in sorted(overlays)]
    first = by_folder(dataset.roles)[0]
    assert (first.folder, first.count, first.patterns) == ("test", 2, ["test/*.png"])
    for options in ({"roles": {"test/*.png": "leave-out"}}, {"exclude": ["*_overlay.png"]}):
        settled = imported(under("wrapper", files), **options)
        assert (blocking(settled), len(settled.samples)) == ([], 8)
        assert having(settled, Role.LEFT_OUT) == set(under("wrapper", overlays))
    # Calling them photos does not get them past the check of their content.
    assert blocking(imported(files, roles={"test/*.png": "photos"})) == [
        ("marked-picture", p) for p in sorted(overlays)
    ]


def test_leaving_out_an_unexplained_file_keeps_the_image_that_has_its_path_for_a_name():
    files = layouts.yolo(SHOTS) | {f"test/{SHOTS[4].name}.jpg": SHOTS[0].pixels}
    assert len(imported(files, remedies={"unexplained-picture": "exclude"}).samples) == 8


def test_previews_inside_a_yolo_split_are_left_out():
    previews = {f"images/test/looked_at/{shot.name}.jpg": drawn_on(shot, RNG(1)) for shot in BAD[2:]}
    dataset = imported(layouts.yolo(SHOTS) | previews)
    assert (blocking(dataset), having(dataset, Role.LEFT_OUT)) == ([], set(previews))


@pytest.mark.parametrize("counted", [False, True], ids=["own names", "each folder counts from 0"])
def test_masks_in_a_folder_of_any_name_are_masks_and_no_class(counted):
    files = {}
    for index, shot in enumerate(SHOTS):
        name, kind = f"{index // 2:03}" if counted else shot.name, "bad" if shot.box else "good"
        files |= {f"{kind}/{name}.png": shot.pixels, f"{kind}_outlines/{name}.png": shot.mask}
    dataset = imported(files)
    assert (blocking(dataset), classes(dataset)) == ([], {"": ["bad"]})
    assert [sample.labels.pixels is not None for sample in dataset.samples] == [True] * 8


def test_frames_in_a_folder_of_an_unknown_name_are_asked_about_and_never_a_class():
    frames = {f"heat/{shot.name}.png": shot.pixels[::-1, :, 0] for shot in SHOTS}
    files = {f"{shot.kind}/{shot.name}.png": shot.pixels for shot in SHOTS} | frames
    assert having(imported(files), Role.UNEXPLAINED) == set(frames)
    renamed = {path.replace("heat/", "T/"): content for path, content in files.items()}
    for dataset in (imported(files, roles={"heat": "thermal"}), imported(renamed)):
        assert (blocking(dataset), classes(dataset)) == ([], {"": ["hole"]})
        assert [sample.files[THERMAL].stem for sample in dataset.samples] == [
            s.files[VISIBLE].stem for s in dataset.samples
        ]


def test_frames_are_checked_against_their_photos():
    frames = {f"thermal/{shot.split}/{shot.name}.png": shot.pixels[::-1, :, 0] for shot in SHOTS[1:]}
    frames[f"thermal/train/{SHOTS[1].name}.png"] = SHOTS[1].pixels[::2, ::2, 0]
    dataset = imported(layouts.label_maps(SHOTS) | frames | {"thermal/train/nobody.png": SHOTS[0].pixels[..., 0]})
    assert blocking(dataset) == [
        ("unexplained-picture", "thermal/train/nobody.png"),
        ("wrong-frame-size", f"train/{SHOTS[1].name}.png"),
    ]
    assert [found.path for found in dataset.findings if found.check == "missing-frame"] == [
        f"train/{SHOTS[0].name}.png"
    ]


@pytest.mark.parametrize("folder", ["", "extra/", "train/extra/", "second batch/test/"])
def test_pictures_that_no_rule_takes_block(folder):
    dataset = imported(layouts.coco(SHOTS) | {f"{folder}other.png": shots(3)[0].pixels})
    assert blocking(dataset) == [("unexplained-picture", f"{folder}other.png")]


@pytest.mark.parametrize("second", ["yolo", "voc", "labelme", "label_maps", "mvtec", "class_folders", "cvat"])
def test_each_product_has_a_layout_of_its_own(second):
    dataset = imported(under("belt", layouts.coco(SHOTS)) | under("cap", layouts.WRITERS[second](shots(3))))
    assert (blocking(dataset), classes(dataset)) == ([], {"belt": ["hole"], "cap": ["hole"]})
    seen = sorted((sample.subset, sample.split, sample.labels.defective) for sample in dataset.samples)
    assert seen == sorted((name, shot.split, bool(shot.box)) for name in ("belt", "cap") for shot in SHOTS)


def test_products_without_splits_keep_their_own_classes_and_batches_are_one_product():
    flat = {path.replace("train/", "").replace("test/", ""): item for path, item in layouts.yolo(SHOTS).items()}
    batches = under("monday", flat) | under("tuesday", flat)
    assert classes(imported(batches)) == {"": ["hole"]}
    pipe = {path.replace("JPEGImages", "pics"): item for path, item in layouts.voc(SHOTS).items() if "Main" not in path}
    assert classes(imported(under("belt", flat) | under("pipe", pipe))) == {"belt": ["hole"], "pipe": ["hole"]}
    assert classes(imported(batches | {"tuesday/data.yaml": "names: [dent]"})) == {
        "monday": ["hole"],
        "tuesday": ["dent"],
    }


def test_class_lists_that_disagree_are_refused():
    files = layouts.yolo(SHOTS) | {"labels/train/classes.txt": "hole\ndent", "labels/test/classes.txt": "dent\nhole"}
    del files["data.yaml"]
    with pytest.raises(Refused, match="list different classes"):
        imported(files)


def test_a_png_beside_a_jpeg_is_its_mask_only_if_it_looks_like_one():
    files = layouts.class_folders(SHOTS)
    files[f"test/hole/{BAD[2].name}.png"] = BAD[2].mask
    files[f"test/hole/{BAD[3].name}.png"] = shots(3)[1].pixels
    dataset = imported(files)
    assert having(dataset, Role.MASK) == {f"test/hole/{BAD[2].name}.png"}
    assert f"test/hole/{BAD[3].name}.png" in having(dataset, Role.PHOTO)


def test_a_folder_for_each_class_needs_no_good_one():
    dataset = imported(
        {f"{('crazing', 'Scale', 'scale ')[at % 3]}/{s.name}.png": s.pixels for at, s in enumerate(SHOTS)}
    )
    assert (blocking(dataset), classes(dataset)) == ([], {"": ["Scale", "crazing"]})
    assert "no-good-folder" in {finding.check for finding in dataset.findings}


@pytest.mark.parametrize("spelling", ["oil\xa0stain", "oil  stain", "oil stain\u200b", "оil stain"])
@pytest.mark.parametrize("layout", ["voc", "labelme", "coco", "yolo"])
def test_names_that_look_alike_are_one_class(layout, spelling):
    files = {e.path: e.read() for e in entries_of(layouts.WRITERS[layout](SHOTS))}
    texts = [path for path, content in files.items() if b"hole" in content and not path.endswith(("png", "jpg"))]
    for path in texts:
        files[path] = files[path].replace(
            b"hole", (spelling if path == texts[-1] and len(texts) > 2 else "oil stain").encode()
        )
    if layout == "coco":
        files[texts[-1]] = files[texts[-1]].replace(b"oil stain", spelling.encode())
    if layout == "yolo":
        files["data.yaml"] = f'names: [oil stain, "{spelling}"]'
        files[f"labels/test/{BAD[3].name}.txt"] = b"1" + files[f"labels/test/{BAD[3].name}.txt"][1:]
    dataset = imported(files)
    assert classes(dataset) == {"": ["oil stain"]}
    assert sum(sample.labels.categories == {0} for sample in dataset.samples) == 4


def test_an_empty_xml_file_is_named_as_the_cause():
    dataset = imported(layouts.voc(SHOTS) | {f"Annotations/{BAD[0].name}.xml": ""})
    (finding,) = (finding for finding in dataset.findings if finding.blocks)
    assert f"Annotations/{BAD[0].name}.xml is empty" in finding.detail


def test_archives_and_unread_pictures_are_reported():
    dataset = imported(layouts.coco(SHOTS) | {"more.zip": b"PK", "test/x.heic": b"?"})
    assert [found.path for found in dataset.findings if found.check == "unread-file"] == ["more.zip", "test/x.heic"]


ODD = {f"Aufnahmen {shot.kind}/{shot.name}.png": shot.pixels for shot in SHOTS} | {
    f"Konturen/{shot.name}-k.png": shot.mask for shot in BAD
}
ODD_LAYOUT = """
# Keys in any case, and one pattern without brackets.
Subsets:
- photos: Aufnahmen*/*.png
  masks: [Konturen]
  splits: {train: ['**/p2n[0-3].png'], Test: ['**/p2n[4-7].png']}
  good: Aufnahmen good
  defects: {Loch: ['Aufnahmen hole/**']}
leave_out: [nowhere]
"""


@pytest.mark.parametrize("wrapper", ["", "a/b/"])
@pytest.mark.parametrize("in_folder", [False, True])
def test_an_odd_folder_is_read_by_its_layout_file(wrapper, in_folder):
    files = ODD | ({"flawboard-layout.yaml": ODD_LAYOUT} if in_folder else {})
    dataset = imported(
        {wrapper + path: item for path, item in files.items()}, layout_file="" if in_folder else ODD_LAYOUT
    )
    assert (blocking(dataset), classes(dataset)) == ([], {"": ["Loch"]})
    seen = sorted(
        (sample.split, sample.labels.defective, sample.labels.pixels is not None) for sample in dataset.samples
    )
    assert seen == sorted((shot.split, bool(shot.box), bool(shot.box)) for shot in SHOTS)
    assert [finding.path for finding in dataset.findings if finding.check == "unused-pattern"] == ["nowhere"]


def test_a_short_layout_file_settles_one_folder_and_the_rest_is_detected():
    files = layouts.coco(SHOTS) | {"docs/rig.png": SHOTS[0].pixels, "flawboard-layout.yaml": "leave-out: docs"}
    dataset = imported(files)
    assert (blocking(dataset), having(dataset, Role.LEFT_OUT), len(dataset.samples)) == ([], {"docs/rig.png"}, 8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("photos: [*.png]", "Put quotes around"),
        ("photos: &a [x]\nmasks: *a", "alias"),
        ("fotos: [a]", "unknown field `fotos`.*The keys are: photos"),
        ("subsets: [{labels: {pascal: [a]}}]", "The formats are: coco"),
        ("subsets: [{name: a}, {name: a}]", "a `name` of its own"),
        ("subsets: [{splits: {a/b: [x]}}]", "no name for a split"),
        ("photos: ['**/a/**']", "twice"),
        ("just words", "is wrong"),
    ],
)
def test_a_wrong_layout_file_is_refused_with_its_cause(text, words):
    with pytest.raises(Refused, match=words):
        imported(ODD, layout_file=text)


NAMES = st.sampled_from(["a", "b", "A", "c[1]", "*", "d e", *"fghijk"])
FILES = st.tuples(NAMES, st.sampled_from(["", "_mask", "-x"]), st.sampled_from([".png", ".PNG", ".jpg", ""])).map(
    "".join
)
PATHS = st.tuples(st.lists(NAMES.map("{}1".format), max_size=3), FILES).map(lambda path: "/".join((*path[0], path[1])))


@given(st.dictionaries(PATHS, st.integers(0, 2), min_size=1, max_size=40))
def test_patterns_give_every_path_its_value_again(values):
    def yields(value):
        return value == 0

    for patterns in (cover(values, yields), cover_by_folder(values), exactly(values, values)):
        matcher = Matcher(((pattern, value) for value, listed in patterns.items() for pattern in listed), yields)
        assert {path: matcher(path) for path in values} == values


def ordinary(kind, rng, defective):
    """Photos that real lines take, each with little in it."""
    noise = rng.normal(0, 1, (HEIGHT, WIDTH))
    base = RNG(5).normal(0, 1, (HEIGHT, WIDTH))
    levels = {
        "dark": 2 + noise,
        "unlit": 0.1 + noise / 4,
        "flat": 128 + noise / 3,
        "blank": noise * 0 + rng.integers(256),
        "overexposed": 256 + 2 * noise,
        "shaded": np.linspace(100, 130, WIDTH) + noise * 0,
        "fixture": 120 + 25 * base + noise,
        "same exposure": 120 + 25 * base,
        "part on black": np.pad((150 + 25 * noise)[30:-30, 40:-40], ((30, 30), (40, 40))),
    }[kind]
    image = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    x, y = rng.integers(40, 50, 2).tolist()
    if defective and kind in ("fixture", "same exposure"):
        ImageDraw.Draw(image).rectangle((x, y, x + 12, y + 12), fill=int(rng.choice([20, 240])))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.5)) if kind == "fixture" else image), (x, y, 13, 13)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("layout", ["class_folders", "yolo"])
@pytest.mark.parametrize(
    "kind", ["dark", "unlit", "flat", "blank", "overexposed", "shaded", "fixture", "same exposure", "part on black"]
)
def test_dark_flat_and_near_identical_photos_do_not_block(kind, layout, suffix):
    rng, extra = RNG(7), []
    for index in range(8):
        pixels, box = ordinary(kind, rng, index % 2)
        extra.append(layouts.Shot(f"q{index}", "test", pixels, box if index % 2 else None))
    files = {path.replace(".jpg", f".{suffix}"): item for path, item in layouts.WRITERS[layout](SHOTS + extra).items()}
    dataset = imported(files)
    assert (blocking(dataset), len(dataset.samples)) == ([], 16)


def test_a_dataset_of_flat_drawings_imports_and_its_masks_are_still_caught():
    drawings = [layouts.Shot(s.name, s.split, np.where(s.mask > 0, 40, 160).astype(np.uint8), s.box) for s in SHOTS]
    files = layouts.class_folders(drawings)
    assert blocking(imported(files)) == []
    assert blocking(imported(files | {"test/hole/z.png": BAD[0].mask})) == [("label-like-picture", "test/hole/z.png")]


def test_a_smaller_preview_is_caught_and_stored_images_get_the_same_checks():
    preview = Image.fromarray(drawn_on(BAD[3], RNG(3))).resize((WIDTH * 3 // 4, HEIGHT * 3 // 4))
    preview.save(saved := io.BytesIO(), "JPEG", quality=90)
    files = layouts.yolo(SHOTS) | {"images/test/y.jpg": saved.getvalue(), "images/test/z.jpg": colored(BAD[2], RNG(1))}
    right = [("label-like-picture", "test/z.jpg"), ("marked-picture", "test/y.jpg")]
    dataset = imported(files)
    assert blocking(dataset) == right
    assert [(finding.check, finding.path) for finding in check_stored(dataset.samples)] == right
    assert blocking(imported(files, remedies={check: "accept" for check, _ in right})) == []


@pytest.mark.parametrize("name", ["aitex", "fabric-hsst", "fabric-yolo-flat", "mfnet", "neu-det", "wagon-coco"])
def test_real_datasets_import_with_no_options_and_no_false_alarm(real_data, name):
    with open_tree(real_data / name) as entries:
        dataset = prepare(entries, Plan(similarity=2)).dataset
    assert blocking(dataset) == []
    assert len(dataset.samples) == len(having(dataset, Role.PHOTO))
    assert not any(path.lower().endswith((".png", ".jpg")) for path in having(dataset, Role.LEFT_OUT))


def test_a_choice_for_one_picture_says_nothing_of_its_neighbours():
    extra = {f"oddments/{index}.png": shot.pixels for index, shot in enumerate(shots(3)[:2])}
    dataset = imported(layouts.coco(SHOTS) | extra, roles={"oddments/0.png": "photos"})
    assert blocking(dataset) == [("unexplained-picture", "oddments/1.png")]


def blended(shot, heat):
    """As OpenCV's addWeighted makes it: the whole photo is dimmed."""
    spread = np.asarray(Image.fromarray(shot.mask).filter(ImageFilter.GaussianBlur(5 * heat))) / 255
    colors = np.dstack([spread, spread * 0, (1 - spread) * 0.5 * heat]) * 255
    return (0.6 * shot.pixels + 0.4 * colors).astype(np.uint8)


@pytest.mark.parametrize("heat", [0, 1], ids=["mask", "heat map"])
@pytest.mark.parametrize("layout", ["yolo", "class_folders"])
def test_an_overlay_that_is_blended_into_the_whole_photo_is_caught(layout, heat):
    folder = "images/test" if layout == "yolo" else "test/hole"
    dataset = imported(layouts.WRITERS[layout](SHOTS) | {f"{folder}/result.jpg": blended(BAD[3], heat)})
    assert [(check, path.rpartition("/")[2]) for check, path in blocking(dataset)] == [("marked-picture", "result.jpg")]


def test_a_framed_figure_among_labelled_photos_is_asked_about_for_its_name_size_or_format():
    framed = np.pad(drawn_on(BAD[3], RNG(0)), ((9, 9), (9, 9), (0, 0)), constant_values=255)
    figures = {
        f"test/{BAD[3].name}_with_boxes.jpg": framed[:HEIGHT, :WIDTH],
        "test/figure.jpg": framed,
        "test/plot.png": framed[:HEIGHT, :WIDTH],
    }
    assert having(imported(layouts.coco(SHOTS) | figures), Role.UNEXPLAINED) == set(figures)


def test_a_folder_that_is_mostly_overlays_goes_whole():
    overlays = {f"test/checked/z{at}.jpg": drawn_on(shot, RNG(at)) for at, shot in enumerate(BAD)}
    overlays["test/checked/z9.jpg"] = drawn_on(shots(3)[1], RNG(0))  # Its photo is not in the dataset.
    dataset = imported(layouts.class_folders(SHOTS) | overlays, remedies={"marked-picture": "exclude"})
    assert having(dataset, Role.LEFT_OUT) == set(overlays)


def test_other_parts_before_the_same_background_are_not_left_out_as_copies():
    others = {}
    for shot in SHOTS[4:]:
        others[f"images/batch/{shot.name}.jpg"] = pixels = shot.pixels.copy()
        pixels[70:90, 100:120] //= 3
    assert having(imported(layouts.yolo(SHOTS) | others), Role.UNEXPLAINED) == set(others)


def test_a_class_called_label_is_asked_about_alone_and_then_is_a_class():
    files = {f"{('good', 'label', 'cap', 'seal')[at % 4]}/{at // 4}.png": shot.pixels for at, shot in enumerate(SHOTS)}
    assert having(imported(files), Role.UNEXPLAINED) == {"label/0.png", "label/1.png"}
    assert classes(imported(files, roles={"label": "photos"})) == {"": ["cap", "label", "seal"]}


def test_patterns_start_inside_the_wrapper_although_a_readme_lies_beside_it():
    files = under("v1", layouts.coco(SHOTS) | {"docs/rig.png": SHOTS[0].pixels}) | {"readme.txt": "Cloth."}
    assert blocking(imported(files, roles={"docs/*.png": "leave-out"})) == []
