"""The texture-adaptive detector. Its defaults are from its paper's Table 4, wherever that gives one."""

from dataclasses import dataclass

from flawboard_eval.recipes.recipe import BASELINES, Recipe
from flawboard_eval.recipes.settings import TrainShareSettings, setting


@dataclass(frozen=True)
class TextureSettings(TrainShareSettings):
    warp_class: str = setting("", "The class of top-to-bottom streaks. Empty: those whose boxes are like them.")
    weft_class: str = setting("", "The class of side-to-side streaks. Empty: those whose boxes are like them.")
    subspace: int = setting(4, "S: each line is averaged with this many after it. About one thread's width.", 1, 110)
    step: int = setting(1, "Pixels from one subspace to the next.", 1, 110)
    frac: float = setting(0.05, "The share of a profile that each LOWESS line is fitted to.", 0.001, 1)
    least_span: int = setting(54, "The fewest pixels that a LOWESS line spans, however small the image.", 0, 4096)
    border: int = setting(0, "V: pixels to ignore at each edge of the cloth.", 0, 4096)
    alpha: float = setting(4.0, "α before tuning: an outlier's residual is this many times the mean one.", 1, 20)
    tuning_images: int = setting(40, "The most labelled images that α and the classes are learnt from.", 1, 10_000)
    tuning_iou: float = setting(0.05, "The overlap at which tuning counts a detection as correct.", 0.001, 1)
    k1: float = setting(0.1, "K1: how far the present error moves α.", 0, 1)
    k2: float = setting(0.1, "K2: how far the accumulated error moves α.", 0, 1)
    k3: float = setting(0.1, "K3: how far the change in error moves α.", 0, 1)
    dispersion_steepness: float = setting(
        100.0, "κ: how sharply confidence falls as residuals scatter.", 0.001, 100_000
    )
    dispersion_centre: float = setting(0.0305, "x: the residuals' variance at the middle of that fall.", 0.001, 0.06)
    dispersion_ceiling: float = setting(0.9, "γ: the depth of that fall.", 0, 1)
    dsfe: bool = setting(True, "Average neighbouring lines (DSFE). Off: single lines.")
    lfoa: bool = setting(True, "Even out the lamp's fall-off (LFOA).")
    lowess: bool = setting(True, "Take residuals from a LOWESS curve. Off: from the profile's mean.")
    nnms: bool = setting(True, "Keep only the strongest of nearby outliers (NNMS).")
    outlier_index: bool = setting(True, "Give OutlierIndex as the confidence. Off: always 1.")
    tuning: bool = setting(True, "Tune α for each direction, and keep it where it raises AP on other images.")
    fixtures: bool = setting(True, "Learn selvedges, backgrounds and fixed lines from the defect-free images.")


RECIPES = (
    Recipe(
        name="texture-adaptive",
        label="Texture-adaptive detector",
        task="box",
        summary="Finds full-length warp and weft streaks from profiles of the weave. It needs no torch and no GPU.",
        trainer=f"{BASELINES}.texture.recipe:train",
        defaults=TextureSettings(),
        needs_torch=False,
        exports=True,
    ),
)
