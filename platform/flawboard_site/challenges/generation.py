"""A track's `generation` setting: the fixed recipe that is trained on each entry, where entries are training sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

from rest_framework import serializers

from flawboard_eval.recipes.catalog import RECIPES, Recipe, recipe_named
from flawboard_eval.recipes.settings import Value
from flawboard_eval.refusals import Refused, some
from flawboard_site.web import fields
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.inputs import UNSET, Maybe


class Generation(TypedDict):
    """As `Track.generation` stores it."""

    recipe: str
    settings: dict[str, Value]  # Only those that differ from the recipe's defaults.
    seeds: int  # How many models are trained on each entry.
    size_cap: float  # As a multiple of the training split's images.
    gpu: bool


@dataclass(frozen=True, kw_only=True)
class GenerationInput:
    recipe: Annotated[
        Maybe[str],
        fields.Choice(
            [("", "No: entries are predictions"), *RECIPES],
            allow_blank=True,
            label="Fixed recipe",
            help_text="Entries are then training sets, and this is trained on each. VISION's is vision-track2.",
            style={"section": "Data generation"},
        ),
    ] = UNSET
    settings: Annotated[
        dict[str, str], fields.Pairs(child=serializers.CharField(max_length=1000, allow_blank=True))
    ] = field(default_factory=dict)
    seeds: Annotated[int, fields.count("Runs for each entry. 3 by default.", 1, 10)] = 3
    size_cap: Annotated[
        float,
        fields.Finite(
            min_value=1, max_value=100, help_text="As a multiple of the training split's images. 5 by default."
        ),
    ] = 5
    gpu: Annotated[bool, fields.flag(label="On a GPU")] = False

    def __post_init__(self) -> None:
        if self.recipe is UNSET:  # A PATCH requires no field, but it replaces this setting whole.
            raise serializers.ValidationError({"recipe": ["This field is required."]})


def recipes_for(task: str) -> list[Recipe]:
    return [recipe for recipe in RECIPES.values() if recipe.task == task]


def check_recipe(name: str, task: str, given: Mapping[str, Value], *, admin: bool) -> tuple[Recipe, dict[str, Value]]:
    """The recipe of that name with all of its settings, if it suits the task and the caller may set them."""
    recipe = recipe_named(name)
    if recipe.task != task:
        suitable = some((other.name for other in recipes_for(task)), 20)
        raise Refused(f"{name} is for {recipe.task} tracks. This one takes: {suitable}.")
    settings = recipe.settings_with(given)
    paths = [key for key, setting in recipe.settings.items() if setting.server_path and settings[key]]
    if paths and not admin:
        raise Forbidden(f"{some(paths)} names a folder on the server, which only an administrator may do.")
    return recipe, settings


def check_generation(data: GenerationInput | None, task: str, *, admin: bool) -> Generation | None:
    """What the track is to store. None means that entries are predictions."""
    if data is None or not data.recipe:
        return None
    recipe, settings = check_recipe(data.recipe, task, data.settings, admin=admin)
    changed = {name: value for name, value in settings.items() if value != recipe.settings[name].default}
    return Generation(recipe=recipe.name, settings=changed, seeds=data.seeds, size_cap=data.size_cap, gpu=data.gpu)


def trains_alike(first: Generation | None, second: Generation | None) -> bool:
    """Whether entries scored under the one can stand beside those scored under the other. The device may differ."""
    if first is None or second is None:
        return first == second
    return {**first, "gpu": None} == {**second, "gpu": None}
