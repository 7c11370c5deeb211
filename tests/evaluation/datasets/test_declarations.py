"""What is declared once and used in several places: the import options, the size bands and an image's traits."""

import subprocess
import sys

import pytest

from flawboard_eval.datasets.import_options import ValueKind, import_options
from flawboard_eval.datasets.model import Instance, Labels, Sample
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.size_bands import SizeBand
from flawboard_eval.datasets.traits import Contact, ImageTraits
from flawboard_eval.refusals import Refused

OPTIONS = {option.name: option for option in import_options()}


def test_every_field_that_an_organizer_sets_is_an_option():
    assert set(Plan.__struct_fields__) - set(OPTIONS) == {"keep_splits", "inherited"}


def test_options_take_their_choices_and_limits_from_their_types():
    described = {
        name: (option.flag, option.kind, list(option.choices), option.minimum, option.maximum, option.max_length)
        for name, option in OPTIONS.items()
    }
    roles = ["photos", "masks", "thermal", "range", "leave-out"]
    assert described["keep_names"] == ("--keep-names", ValueKind.FLAG, [], None, None, None)
    assert described["similarity"] == ("--similarity", ValueKind.NUMBER, [], 0, 2, None)
    assert described["seed"] == ("--seed", ValueKind.INTEGER, [], 0, None, None)
    assert described["caps"] == ("--caps", ValueKind.NUMBERS, [], 0, 1e9, 3)
    assert described["serial"] == ("--serial", ValueKind.TEXT, [], None, None, 200)
    assert described["descriptor"] == ("--descriptor", ValueKind.CHOICE, ["light", "dinov2"], None, None, None)
    assert described["parts"] == ("--parts", ValueKind.PAIRS, ["public", "private", "decoy"], None, None, None)
    assert described["roles"] == ("--role", ValueKind.PAIRS, roles, None, None, None)


@pytest.mark.parametrize("given", [{"public_share": 0}, {"similarity": 2.5}, {"seed": -1}, {"serial": "a" * 201}])
def test_a_value_past_its_limit_is_refused(given):
    with pytest.raises(Refused, match=f"An import option is wrong.*{next(iter(given))}"):
        Plan.of(given)


def test_describing_the_options_loads_no_slow_library():
    program = (
        "import sys; from flawboard_eval.datasets.import_options import import_options; import_options(); "
        "print(sorted({'numpy', 'PIL', 'yaml'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_an_area_on_an_edge_is_in_the_larger_band():
    bands = [SizeBand.of(area) for area in (0, 1023.9, 1024, 9215.9, 9216, float("inf"))]
    assert bands == ["small", "small", "medium", "medium", "large", "large"]


def test_an_image_has_the_traits_of_each_of_its_defects():
    instances = [Instance(0, (0, 5, 10, 10)), Instance(2, (20, 20, 100, 100))]
    sample = Sample("", "train", "a.png", width=200, height=200, labels=Labels(instances))
    expected = ImageTraits(frozenset({0, 2}), frozenset({SizeBand.SMALL, SizeBand.LARGE}), frozenset(Contact))
    assert ImageTraits.of(sample, instances) == expected
    assert ImageTraits.of(Sample("", "train", "b.png"), []) == ImageTraits()
