"""Every baseline recipe, by name."""

from flawboard_eval.recipes import anomaly, detection, semantic, texture
from flawboard_eval.recipes.recipe import Recipe
from flawboard_eval.refusals import Refused, brief, some

__all__ = ["RECIPES", "Recipe", "recipe_named"]

FAMILIES = (texture.RECIPES, detection.RECIPES, anomaly.RECIPES, semantic.RECIPES)
RECIPES: dict[str, Recipe] = {recipe.name: recipe for family in FAMILIES for recipe in family}


def recipe_named(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise Refused(f"“{brief(name)}” is not a recipe. Choose one of: {some(RECIPES, 40)}.")
    return RECIPES[name.lower()]
