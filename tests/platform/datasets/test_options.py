"""The API, the form and the command line take the same import options, and make the same `Plan` of them."""

import pytest
import typer
from typer.testing import CliRunner

from flawboard.cli.plans import with_plan
from flawboard_eval.datasets.import_options import import_options
from flawboard_eval.datasets.plan import Plan
from flawboard_site.datasets.models import Dataset, Version
from flawboard_site.jobs.models import Job
from tests.datasets import save
from tests.platform.scenes import UserFactory, api

VERSIONS = "/api/v1/datasets/cloth/versions/"
EVERY_OPTION = {
    "keep_names": True,
    "hide": ["val", "test"],
    "public_share": 0.25,
    "parts": {"a.png": "decoy"},
    "resplit": True,
    "ratios": [50, 20, 30],
    "caps": [30, 30, 140],
    "serial": "^(a)",
    "group_by": ["lot", "roll"],
    "hold_out": {"loom": "7,8"},
    "descriptor": "dinov2",
    "similarity": 0.9,
    "seed": 0,
    "classes": ["background", "hole"],
    "colors": ["000000", "ff0000"],
    "exclude": ["a/*", "b/*"],
    "remap": {"cut": "hole"},
    "drop": ["dust"],
    "remedies": {"zero-area": "drop"},
    "forget_remedies": True,
    "layout_file": "\n",
    "roles": {"extra": "leave-out"},
}
COMMAND_LINE = (
    "--keep-names --hide val,test --public-share 0.25 --parts parts.csv --resplit --ratios 50,20,30 --caps 30,30,140 "
    "--serial ^(a) --descriptor dinov2 --similarity 0.9 --seed 0 --classes background,hole --colors 000000,ff0000 "
    "--exclude a/* --exclude b/* --remap cut=hole --drop dust --remedy zero-area=drop --forget-remedies "
    "--layout-file layout.yaml --role extra=leave-out --group-by lot,roll --hold-out loom=7,8"
)


@pytest.fixture
def admin(db):
    Dataset.objects.create(slug="cloth")
    return api(UserFactory(is_superuser=True))


def as_typed(value):
    if isinstance(value, dict):
        return "\n".join(f"{key} = {item}" for key, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def test_the_example_holds_every_option_but_the_one_that_rules_others_out():
    assert {*EVERY_OPTION, "open"} == {option.name for option in import_options()}


def test_the_api_stores_every_option_and_an_empty_value_takes_one_back(admin):
    assert admin.post(VERSIONS, {"path": "cloth", "plan": EVERY_OPTION}, format="json").status_code == 201
    assert Version.objects.get().plan == EVERY_OPTION
    Job.objects.all().delete()

    admin.patch(f"{VERSIONS}1/", {"hide": [], "parts": {}, "layout_file": "", "open": True}, format="json")

    kept = {name: value for name, value in EVERY_OPTION.items() if name not in ("hide", "parts", "layout_file")}
    assert Version.objects.get().plan == kept | {"open": True}


def test_the_form_offers_every_option_in_its_section(admin):
    address = "/datasets/cloth/versions/new/"
    page = admin.get(address).text
    for option in import_options():
        assert page.index(f">{option.section}</summary>") < page.index(f'name="plan.{option.name}"')

    typed = {f"plan.{name}": as_typed(value) for name, value in EVERY_OPTION.items()}
    assert admin.post(address, {"path": "cloth", **typed}).status_code == 302
    assert Version.objects.get().options == Plan.of(EVERY_OPTION)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"keep_splits": True}, "plan.keep_splits: There is no such field."),
        ({"roles": {"a": "unexplained"}}, "is not one of: photos, masks, thermal, range, leave-out."),
        ({"public_share": 0}, "An import option is wrong"),
        ({"open": True, "hide": ["val"]}, "An open dataset has no hidden split and no parts."),
    ],
)
def test_a_wrong_option_is_refused_before_there_is_a_draft(admin, plan, message):
    refusal = admin.post(VERSIONS, {"path": "cloth", "plan": plan}, format="json")
    assert (refusal.status_code, Version.objects.count()) == (400, 0)
    assert message in refusal.json()["error"]["message"]


def test_the_command_line_gathers_just_the_options_that_are_used(tmp_path, monkeypatch):
    app = typer.Typer()
    plans = []

    @app.command()
    @with_plan(inherits=True)
    def command(plan: dict):
        plans.append(plan)

    monkeypatch.chdir(tmp_path)
    save(tmp_path / "parts.csv", "image,part\na.png,Decoy\n")
    save(tmp_path / "layout.yaml", "\n")
    for arguments in ([], ["--open"], COMMAND_LINE.split()):
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0

    assert plans[:2] == [{}, {"open": True}]
    assert Plan.of(plans[2]) == Plan.of(EVERY_OPTION)
