"""Tables of metadata as people save them, the slices of their columns, and splits that follow them."""

import re
from datetime import date, datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

import flawboard
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.model import Sample
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.roles import FileRole, Role
from flawboard_eval.datasets.slices import partition, usual_partitions
from flawboard_eval.datasets.splitting.assignment import assign_splits
from flawboard_eval.datasets.splitting.history import History
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Refused
from tests.datasets import noise, save, write_coco

PHOTOS = ("train/good/001.png", "test/good/001.png", "test/hole/001.png", "test/hole/002.png")
VALUES = [
    {"loom": "7", "speed": "41.5", "date": "2026-03-01", "shift": "night"},
    {"loom": "8", "speed": "1200", "date": "2026-03-14", "shift": "night"},
    {"loom": "7", "date": "2026-04-02", "shift": "day"},
    {"loom": "12", "speed": "0.25", "date": "2026-04-02", "shift": "night"},
]
CLEAN = """image,loom,speed,date,shift
train/good/001.png,7,41.5,2026-03-01,night
test/good/001.png,8,1200,2026-03-14,night
test/hole/001.png,7,,2026-04-02,day
test/hole/002.png,12,0.25,2026-04-02,night
"""
SAVED = {
    "clean": CLEAN,
    "with lost formats and stray characters": CLEAN.replace("41.5", "４１.５")
    .replace(",,", ",#DIV/0!,")
    .replace("day", "day\0")
    .replace("2026-03-01", "46082")
    .replace("2026-03-14", "46095")
    .replace("2026-04-02", "46114"),
    "German Excel": "\ufeffExport\r\n\r\nFile Name;Loom;Speed (m/min);Date;Shift\r\n"
    "D:\\line\\train\\good\\001.png;7;41,5;01.03.2026;night\r\ntest\\good\\001.png;8;1.200;14.03.2026;night\r\n;;;;\r\n"
    "test\\hole\\001.png;7;#N/A;02.04.2026;day\r\n002;12;0,25;02.04.2026; Night \r\n",
    "pandas, with American dates": ",split,image,loom,speed,date,shift\n0,train,001.png,7.0,41.5,3/1/2026,night\n"
    "1,test,good/001.png,8.0,1200.0,3/14/2026,night\n2,test,hole/001,7.0,NaN,4/2/2026 12:00 AM,day\n"
    "3,test,002.PNG,12.0,.25,Apr 2 2026,night\n",
}


@pytest.fixture
def cloth(tmp_path):
    for seed, path in enumerate(PHOTOS):
        save(tmp_path / "cloth" / path, noise(seed))
    return tmp_path / "cloth"


def read(folder, layout_file=""):
    with open_tree(folder) as entries:
        return read_dataset(entries, Hints(layout_file=layout_file))


def values_of(dataset):
    by_path = {sample.path: sample.metadata for sample in dataset.samples}
    return [by_path[path] for path in PHOTOS]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(cloth, text):
    save(cloth / "Metadata.csv", text)
    dataset = read(cloth)
    assert values_of(dataset) == VALUES
    assert dataset.findings == []
    assert dataset.roles["Metadata.csv"] == FileRole(Role.METADATA, "Its columns are: loom, speed, date, shift.")
    assert values_of(read(cloth, dataset.layout_file)) == VALUES


def test_workbooks_and_parquet_keep_their_numbers_and_dates(cloth):
    columns = {"image": PHOTOS, "loom": [7, 8, 7, 12], "speed": [41.5, 1200, None, 0.25]}
    columns |= {"date": [date.fromisoformat(row["date"]) for row in VALUES], "shift": [row["shift"] for row in VALUES]}
    pa.parquet.write_table(pa.table(columns), cloth / "metadata.parquet")
    assert values_of(read(cloth)) == VALUES
    (cloth / "metadata.parquet").unlink()
    book = openpyxl.Workbook()
    for row in (list(columns), *zip(*columns.values(), strict=True)):
        book.active.append(row)
    book.save(cloth / "image_meta.xlsx")
    assert values_of(read(cloth)) == VALUES


def test_a_table_of_any_name_is_read_where_the_layout_file_or_the_owner_names_it(cloth):
    save(cloth / "looms.csv", CLEAN)
    assert values_of(read(cloth)) == [{}] * 4
    assert values_of(read(cloth, "metadata: looms.csv")) == VALUES
    for apart in (cloth / "looms.csv", {"image": PHOTOS, "loom": [7, 8, 7, 12]}):
        truth = flawboard.load_truth(cloth, "anomaly", metadata=apart)
        assert [sample.metadata["loom"] for sample in truth.dataset.samples] == ["8", "7", "12"]


def test_a_table_in_a_split_describes_that_split(cloth):
    save(cloth / "train/metadata.csv", "image,lot\n001.png,007\n")
    save(cloth / "test-metadata.tsv", "image\tlot\ngood/001.png\t010\ncrack/002.png\t1\ntest/hole/002.png\t011\n")
    assert values_of(read(cloth)) == [{"lot": "007"}, {"lot": "010"}, {}, {"lot": "011"}]


@pytest.mark.parametrize(
    ("text", "check", "cause"),
    [
        ("loom,shift\n7,day\n", "unreadable-metadata", "has no header row with `image`"),
        ("image,loom\nother.png,7\n", "unreadable-metadata", "describes no image of the dataset"),
        ("image,loom\n002.png,7\n002.png,8\n", "unreadable-metadata", "row 3: 002.png has other values in"),
        ("image,date\n002.png,01/02/2026\n", "ambiguous-metadata", "may have the day or the month first"),
        ('image,speed\n002.png,"1,200"\n', "ambiguous-metadata", "may mark decimals or thousands"),
    ],
)
def test_a_fault_is_reported_with_its_cause_and_stops_no_score(cloth, text, check, cause):
    save(cloth / "metadata.csv", text)
    (finding,) = read(cloth).findings
    assert (finding.check, finding.blocks) == (check, False)
    assert cause in finding.detail
    assert cause in flawboard.load_truth(cloth, "anomaly").warnings[0]


def test_a_word_among_numbers_is_pointed_out(tmp_path):
    images = write_coco(tmp_path, {"test": 12})["test"]["images"]
    rows = [f"{image['file_name']},{at or 'slow'}" for at, image in enumerate(images)]
    save(tmp_path / "metadata.csv", "\n".join(["image,speed", *rows]))
    assert [finding.detail for finding in read(tmp_path).findings] == [
        "`speed` holds numbers, but also “slow”. Write a number there, or nothing."
    ]


def test_a_name_that_two_splits_have_is_given_to_neither(cloth):
    save(cloth / "metadata.csv", "image,loom\n002.png,7\ngood/001.png,8\n")
    dataset = read(cloth)
    assert values_of(dataset) == [{}, {}, {}, {"loom": "7"}]
    (finding,) = dataset.findings
    assert (finding.check, finding.path) == ("orphan-metadata", "metadata.csv, row 3")
    assert "Add a `split` column" in finding.detail


def test_a_fault_is_refused_where_the_table_is_needed(cloth):
    table = save(cloth / "metadata.csv", "image,loom\nother.png,7\n")
    for options in ({"metadata": table}, {"group_by": "loom"}, {"worst_slice": "loom"}):
        with pytest.raises(Refused, match="describes no image of the dataset"):
            flawboard.load_truth(cloth, "anomaly", **options)


def slices_of(cells):
    divided = partition(
        [Sample("", "test", "", metadata={"x": str(cell)} if cell != "" else {}) for cell in cells], "x"
    )
    return {value: int((divided.codes == code).sum()) for code, value in enumerate(divided.values)}


def days(count, step=1):
    return [date(2026, 3, 2) + timedelta(day * step) for day in range(count)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["L10", "L2", "", "L2"], {"L2": 2, "L10": 1, "(none)": 1}),
        ([10, 9, -1.5], {"-1.5": 1, "9": 1, "10": 1}),
        ([*range(1, 21)] * 2, {str(loom): 2 for loom in range(1, 21)}),
        ([*range(101), ""], {"under 20": 20, "20 to 50": 30, "50 to 80": 30, "80 and over": 21, "(none)": 1}),
        ([n / 100 for n in range(13)], {"under 0.03": 3, "0.03 to 0.06": 3, "0.06 to 0.09": 3, "0.09 and over": 4}),
        ([0] * 90 + [n + 0.5 for n in range(12)], {"0 to 0.5": 90, "0.5 and over": 12}),
        (days(2), {"2026-03-02": 1, "2026-03-03": 1}),
        (days(15), {"2026-W10": 7, "2026-W11": 7, "2026-W12": 1}),
        (days(14, 7), {"2026-03": 5, "2026-04": 4, "2026-05": 4, "2026-06": 1}),
        (
            [datetime.fromisoformat(f"2026-03-02 {time}") for time in ("06:10", "06:50", "14:00")],
            {"2026-03-02 06:00": 2, "2026-03-02 14:00": 1},
        ),
    ],
)
def test_numbers_are_binned_and_dates_grouped(cells, expected):
    assert list(slices_of(cells).items()) == list(expected.items())


def test_constant_columns_and_serial_numbers_are_not_shown_unasked():
    images = [
        Sample(
            "", "", "", None, 64, 48 * (1 + id % 2), metadata={"site": "A", "serial": f"S{id}", "loom": f"L{id % 3}"}
        )
        for id in range(60)
    ]
    assert [(found.column, len(found.values)) for found in usual_partitions(images)] == [("loom", 3), ("size", 2)]


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    """Forty images in ten lots. Each lot is from one of five looms, except that lot 0 is from looms 0 and 1."""
    folder = tmp_path_factory.mktemp("mill")
    images = write_coco(folder, {"train": 40})["train"]["images"]
    rows = [
        f"{image['id']},{at // 8 or at % 2 * (at < 4)},{at // 4},2026-0{1 + at // 8}-15"
        for at, image in enumerate(images)
    ]
    save(folder / "metadata.csv", "\n".join(["image_id,Loom,lot,date", *rows]))
    return folder


def assigned(folder, **options):
    plan = Plan.of({"similarity": 2, **options})
    with open_tree(folder) as entries:
        return assign_splits(prepare(entries, plan), plan, 1, History()).dataset


def test_a_column_can_be_the_leak_group(mill):
    places = {
        (sample.metadata["lot"], sample.split, sample.part) for sample in assigned(mill, group_by=["lot"]).samples
    }
    assert len(places) == 10
    assert {split for _, split, _ in places} == {"train", "val", "test"}
    assert len(set(flawboard.load_truth(mill, "box", group_by="lot").cohorts[0].groups)) == 10


@pytest.mark.parametrize("hold_out", [{"Loom": "3, 4"}, {"loom": "3.."}, {"date": "2026-04..2026-05"}])
def test_the_test_split_holds_just_the_values_that_are_held_out(mill, hold_out):
    samples = assigned(mill, hold_out=hold_out).samples
    assert all((sample.split == "test") == (sample.metadata["loom"] in "34") for sample in samples)
    assert {sample.split for sample in samples} == {"train", "val", "test"}


def test_relatives_of_held_out_images_are_neither_trained_on_nor_scored(mill):
    dataset = assigned(mill, hold_out={"loom": "1"}, group_by=["lot"])
    tested = [(sample.metadata["loom"], sample.part == "decoy") for sample in dataset.samples if sample.split == "test"]
    assert sorted(tested) == [("0", True)] * 2 + [("1", False)] * 10
    causes = [finding.detail for finding in dataset.findings if finding.check == "not-held-out"]
    assert [
        bool(re.fullmatch(r"It is in one leak group with \S+, which is held out\.", cause)) for cause in causes
    ] == [True] * 2


def test_a_value_or_a_column_that_is_not_there_is_refused(mill):
    with pytest.raises(Refused, match=r"No labelled image has the loom “7”. They have: 0, 1, 2, 3, 4"):
        assigned(mill, hold_out={"loom": "3,7"})
    with pytest.raises(Refused, match=r"no column called “roll”. The columns are: date, loom, lot"):
        assigned(mill, group_by=["roll"])
