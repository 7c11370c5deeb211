"""A decision report's figures, thresholds, parts and words, on cases that can be worked out by hand."""

import io
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from scipy import stats

import flawboard
from flawboard_eval.decisions.judging import Entry
from flawboard_eval.decisions.line import read_line
from flawboard_eval.decisions.report import Latency
from flawboard_eval.decisions.workbook import workbook_of
from flawboard_eval.refusals import Refused
from tests.datasets import results, save, write_coco
from tests.evaluation.decisions.lines import LINE, entry, image, images, line, report


def scored(*scores, **options):
    return Entry(id=1, name="A", scores=np.array(scores, float), **options)


def test_a_report_warns_of_what_bears_on_rejecting_and_not_of_what_costs_ap(tmp_path):
    document = write_coco(tmp_path, {"test": 48})["test"]
    truth = flawboard.load_truth(tmp_path, "box")
    found = [box | {"score": 0.5 + at % 2 / 4} for at, box in enumerate(results(document))]
    ties, cut = flawboard.score(truth, found, resamples=0).warnings
    assert ("ties decide" in ties, "costs AP" in cut) == (True, True)
    caveats = flawboard.compare(truth, {"A": found}, LINE).caveats
    assert [caveat for caveat in caveats if caveat.startswith("A: ")] == [f"A: {ties}"]


def test_figures_are_for_the_lines_share_of_defects_and_not_the_test_sets():
    labelled = [image(at, "stain" if at < 3 else "hole" * (at < 40)) for at in range(140)]
    vendor = entry(1, 40, 100, escapes=4, false_alarms=5, latency=Latency(130))
    web = {"images_per_part": None, "images_per_metre": 4, "class_costs": {"Hole": 200}}
    decided = report(labelled, vendor, **web)
    (figures,) = decided.entries
    assert (decided.quantity, decided.judged_on, decided.defective, decided.good) == (
        "100 m",
        "all the images",
        40,
        100,
    )
    assert figures.escapes.per_quantity.value == pytest.approx(400 * 0.02 * 4 / 40)
    assert figures.false_alarms.per_quantity.value == pytest.approx(400 * 0.98 * 5 / 100)
    assert figures.cost.per_quantity.value == pytest.approx(8 * (3 * 50 + 200) / 40 + 19.6 * 2)
    assert figures.cost.per_hour.value == pytest.approx(72 * figures.cost.per_quantity.value)
    assert decided.cost_without_inspection == pytest.approx(8 * (3 * 50 + 37 * 200) / 40)
    assert figures.escape_rate.interval == pytest.approx(tuple(stats.binomtest(4, 40).proportion_ci()))
    assert (decided.line.ms_per_image, figures.keeps_up) == (125, False)
    assert [(miss.image, miss.cost) for miss in figures.misses[:2]] == [("3.png", 200), ("0.png", 50)]
    assert [(spot.value, spot.more_escapes) for spot in figures.classes] == [("stain", True), ("hole", False)]
    (tried,) = report(labelled, vendor, share=0.1, **web).entries
    assert tried.escapes.per_quantity.value == pytest.approx(4)


def test_one_threshold_is_chosen_for_all_subsets_and_never_on_the_judged_images():
    public = [image(at, "hole" * (at % 2), is_public=True, subset="ab"[at // 2]) for at in range(4)]
    private = [image(at, "hole" * (at % 2), subset="ab"[at // 6]) for at in range(4, 8)]
    for judged in ((0.1, 0.2, 0.3, 0.4), (5, 9, 0, 7)):
        (figures,) = report(public + private, scored(0.1, 0.62, 0.4, 0.9, *judged)).entries
        assert (figures.threshold, figures.threshold_source) == (0.5, "chosen on the public part")
    assert (figures.escape_rate.count, figures.false_alarm_rate.count) == (0, 1)


def test_a_chosen_threshold_is_the_cheapest_within_the_limit():
    labelled = [image(at, "hole" * (at % 10 < 5), is_public=at < 10) for at in range(20)]
    vendor = scored(*[1, 6, 7, 8, 9, 0, 2, 3, 4, -np.inf] * 2)
    assert [report(labelled, vendor, max_escape_rate=limit).entries[0].threshold for limit in (0.1, 0.2)] == [0.5, 5]
    assert report(labelled, scored(*([0.4899] * 5 + [-np.inf] * 5) * 2)).entries[0].threshold == 0.489
    (blind,) = report(labelled, scored(*[-np.inf] * 20)).entries
    assert (blind.escape_rate.value, blind.misses[0].score) == (1, None)


def test_without_a_public_part_one_half_chooses_and_the_other_is_judged():
    labelled = [image(at, "hole" * (at < 40), group=at // 2) for at in range(80)]
    scores = np.random.default_rng(0).normal(size=80) + 2 * (np.arange(80) < 40)
    decided = report(labelled, scored(*scores), Entry(id=2, name="B", scores=scores, declared=1e9))
    chosen, declared = decided.entries
    assert (decided.defective, decided.good, declared.acceptance.defects) == (20, 20, 10)
    assert (chosen.threshold_source, declared.threshold_source) == ("chosen on the other half", "declared by the entry")
    for miss in declared.misses:  # These are judged images.
        scores[int(miss.image.removesuffix(".png"))] = -50
    assert report(labelled, scored(*scores)).entries[0].threshold == chosen.threshold


def test_images_of_one_part_count_as_one_part():
    labelled = [image(at, "hole" * (at < 120 and at % 3 > 0), serial=f"S{at // 3}") for at in range(150)]
    scores = [at % 3 == 2 and at < 120 for at in range(149)] + [1]  # Each defect is found in one of its two views.
    decided = report(labelled, scored(*scores, declared=1), images_per_part=3, part_column="Serial")
    (figures,) = decided.entries
    assert figures.acceptance.statement.startswith("0 escapes in 40 defects shows under 7.2%")
    assert figures.false_alarms.per_quantity.value == pytest.approx(1000 * 0.98 / 10)
    assert decided.line.ms_per_image == pytest.approx(500 / 3)
    with pytest.raises(Refused, match="no column called “lot”"):
        report(labelled, scored(*scores), part_column="lot")


def test_a_part_with_a_private_image_chooses_no_threshold():
    labelled = [image(at, "hole" * (part in "bc"), is_public=at < 3, serial=part) for at, part in enumerate("abccdd")]
    (figures,) = report(labelled, scored(0, 10, 1, 1, 0, 0), part_column="serial").entries
    assert (figures.threshold, figures.escape_rate.count, figures.escape_rate.of) == (5, 1, 1)


def test_a_leak_group_is_one_defect_and_half_a_miss_neither_passes_nor_fails():
    labelled = [image(at, "hole" * (at < 400), group=at // 10) for at in range(500)]
    (perfect,) = report(labelled, entry(1, 400, 100)).entries
    assert (perfect.acceptance.defects, perfect.acceptance.verdict) == (40, "undecided")
    assert perfect.escape_rate.interval == pytest.approx(tuple(stats.binomtest(0, 40).proportion_ci()))
    (patchy,) = report(labelled, scored(*[at % 10 and at < 400 for at in range(500)], declared=1)).entries
    assert (patchy.acceptance.escapes, patchy.acceptance.verdict, len(patchy.misses)) == (40, "undecided", 6)
    assert report(labelled, entry(1, 400, 100, escapes=30)).entries[0].acceptance.verdict == "fails"


@pytest.mark.parametrize(
    ("defective", "mistakes", "chosen", "words"),
    [
        (500, [{"false_alarms": 60}, {}], 2, "Choose B, at a threshold of 0.5."),
        (500, [{"false_alarms": 2}, {}], None, "B and A each keep the limit of 1% escapes, and these images cannot"),
        (500, [{"false_alarms": 60}, {"escapes": 12}], 1, "B fails the acceptance test. 12 escapes in 500 defects"),
        (500, [{"false_alarms": 60}, {"escapes": 4}], 1, "B is undecided."),
        (500, [{"false_alarms": 60}, {"latency": Latency(501)}], 1, "B does not keep up with the line."),
        (500, [{"false_alarms": 60}, {"moved": 0.7}], None, "No recommendation while a threshold is moved by hand."),
        (299, [{}], 1, "Choose A"),
        (299, [{"false_alarms": 60}, {}], None, "one of 2 entries may do so by luck. Ruling that out takes 368"),
        (40, [{"false_alarms": 60}, {}], None, "B costs least, but these images cannot show that it keeps the limit"),
        (40, [{"escapes": 1}, {}], None, "These images cannot decide between B and A"),
        (40, [{"escapes": 9}], None, "No entry meets the line's needs."),
    ],
)
def test_the_recommendation_says_only_what_is_shown(defective, mistakes, chosen, words):
    entries = [entry(number, defective, 200, **given) for number, given in enumerate(mistakes, 1)]
    recommendation = report(images(defective, 200), *entries).recommendation
    assert recommendation.entry == chosen
    assert words in " ".join([recommendation.headline, *recommendation.reasons])


def test_too_little_to_judge_is_refused_with_its_cause():
    with pytest.raises(Refused, match="have 5 defective and 0 defect-free"):
        report(images(5, 0), entry(1, 5, 0))
    with pytest.raises(Refused, match="have every entry declare its threshold"):
        report(images(1, 3), scored(1, 0, 0, 0))
    with pytest.raises(Refused, match="gives a cost for holes, but the classes are: hole, stain"):
        report(images(2, 2), entry(1, 2, 2), class_costs={"holes": 5})


def test_the_workbook_holds_the_figures_as_numbers_and_names_as_text():
    labelled = [image(at, "hole" * (at < 40), loom=("=1+1", "#N/A\x07")[at % 2]) for at in range(80)]
    decided = report(labelled, replace(entry(1, 40, 40, escapes=4), name='=HYPERLINK("x")'), currency="@SUM(A1)")
    book = openpyxl.load_workbook(io.BytesIO(workbook_of(decided, "=cmd")))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {cell.value for cell in cells} >= {"=1+1", "#N/A?", '=HYPERLINK("x")', "@SUM(A1)", "=cmd"}
    assert dict(book["Entries"].values)["Cost per 1,000 parts"] == pytest.approx(20 * 0.1 * 50)
    assert json.loads(json.dumps(decided.as_dict(), allow_nan=False))["line"]["max_escape_rate"] == 0.01


USUAL = "images_per_part: 1\nspeed: 120\ndefect_share: 0.02\nescape_cost: 50\nfalse_alarm_cost: 2\n"


def test_a_lines_file_is_read_as_people_save_it(tmp_path):
    text = USUAL.replace("defect_share: 0.02", "Defect-Share: 2 %") + "currency:\nclass_costs:\n  no: 1e3\n"
    for encoding in ("utf-8-sig", "utf-16"):
        file = save(tmp_path / "line.yaml", text.replace("\n", "\r\n").encode(encoding))
        assert read_line(file) == line(class_costs={"no": 1000})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a key and its value on each line"),
        ("speed: [", "cannot be read as YAML"),
        ("? [a]\n: b", "cannot be read as YAML"),
        (USUAL + "speed: 5", "`speed` is given twice"),
        (USUAL + "sped: 5", "unknown field `sped`. The keys are: images_per_part"),
        (USUAL + "images_per_meter: 5", "either the images per part or the images per metre"),
        (USUAL.replace("0.02", "2"), "Write a share as 0.02 or as 2%"),
        (USUAL.replace("50", "50 EUR"), "Write a number alone"),
        (USUAL.replace("120", "nan"), "speed"),
        (USUAL.replace("speed: 120\n", ""), "missing required field `speed`"),
    ],
)
def test_a_wrong_line_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(Refused, match=f"line.yaml.*{cause}"):
        read_line(save(tmp_path / "line.yaml", text))
