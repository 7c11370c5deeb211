"""Adding a format of label files takes one declaration, and lists of classes are read as people write them."""

import pytest

from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.readers.formats import FORMATS
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat, PerImageFormat
from flawboard_eval.io.photos import as_png
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused
from flawboard_eval.synthetic.fabric import weave

PHOTOS = [Entry.of(f"test/{name}.png", as_png(weave(seed, 64, 48)[0])) for seed, name in enumerate("ab")]


def read_one(entry):
    name, *sides = entry.text().split()
    return Annotations([AnnotatedImage("", instances=[Instance(0, tuple(map(float, sides)))])], [name])


def read_many(entry, size_of):
    photo, name, *sides = entry.text().split()
    return Annotations([AnnotatedImage(photo, *size_of(photo), [Instance(0, tuple(map(float, sides)))])], [name])


NEW = {"name": "boxes", "title": "Box files", "recognises": lambda entry: entry.suffix == ".box"}


@pytest.mark.parametrize(
    ("format", "file", "other_labels"),
    [
        (PerImageFormat(**NEW, read=read_one), Entry.of("test/a.box", b"hole 1 2 3 4"), None),
        (CollectionFormat(**NEW, read=read_many), Entry.of("test/all.box", b"a.png hole 1 2 3 4"), None),
        (
            CollectionFormat(**NEW, read=read_many, omits_good_photos=True),
            Entry.of("test/all.box", b"a hole 1 2 3 4"),
            [],
        ),
    ],
)
def test_a_listed_format_is_discovered_read_and_named_in_the_layout_file(request, format, file, other_labels):
    FORMATS.append(format)
    request.addfinalizer(FORMATS.pop)
    discovered = read_dataset([*PHOTOS, file])
    assert "boxes: [" in discovered.layout_file
    for dataset in (discovered, read_dataset([*PHOTOS, file], Hints(layout_file=discovered.layout_file))):
        assert dataset.layout == "Box files"
        assert [category.name for category in dataset.subsets[0].classes] == ["hole"]
        first, second = dataset.samples
        assert (first.stem, first.width, first.labels.instances) == ("a", 64, [Instance(0, (1, 2, 3, 4))])
        assert (second.labels and second.labels.instances) == other_labels


def classes_of(text, **hints):
    files = [Entry.of("classes.txt", text.encode()), Entry.of("test/a.txt", b"1 0.5 0.5 0.2 0.2")]
    return [category.name for category in read_dataset([*PHOTOS, *files], Hints(**hints)).subsets[0].classes]


@pytest.mark.parametrize(
    "above",
    [
        "",
        "\n\n",
        "Classes\n",
        "class_name\r\n",
        "Defect classes\n\n",
        "Fehlerarten:\n",
        "Harbour report,,\r\n,,\r\n",
        "Exported: 2026-01-05\nBy line 3\n\n",
        "# Our classes\n\n",
    ],
)
def test_a_title_above_the_classes_is_no_class(above):
    assert classes_of(f"{above}oil stain\nhole\nlabel\n") == ["oil stain", "hole", "label"]


@pytest.mark.parametrize("text", ["label\nhole\ncut", "label\n\nhole\ncut", "label\n\nhole\n\ncut\n\n"])
def test_empty_lines_do_not_make_a_title_of_a_class(text):
    assert classes_of(text) == ["label", "hole", "cut"]


def test_a_line_that_may_be_a_title_or_a_class_is_refused_unless_the_classes_are_given():
    with pytest.raises(Refused, match="“Line three” stands apart, so it could be a title or the first class"):
        classes_of("Line three\n\nhole\ncut")
    assert classes_of("Line three\n\nhole\ncut", classes=("hole", "cut")) == ["hole", "cut"]
