"""The texture-adaptive detector's settings. Defaults are from its paper's Table 4, wherever that gives one."""

from flawboard_eval.recipes.settings import SHARE, Setting

SETTINGS: dict[str, Setting] = {
    "warp_class": Setting("", "The class of top-to-bottom streaks. Empty: the one whose boxes are most like them."),
    "weft_class": Setting("", "The class of side-to-side streaks. Empty: the one whose boxes are most like them."),
    "subspace": Setting(4, "S: each line is averaged with this many after it. About one thread's width.", 1, 110),
    "step": Setting(1, "Pixels from one subspace to the next.", 1, 110),
    "frac": Setting(0.05, "The share of a profile that each LOWESS line is fitted to.", 0.001, 1),
    "least_span": Setting(54, "The fewest pixels that a LOWESS line spans, however small the image.", 0, 4096),
    "border": Setting(0, "V: pixels to ignore at each edge of the cloth.", 0, 4096),
    "alpha": Setting(4.0, "α before tuning: an outlier's residual is this many times the mean one.", 1, 20),
    "tuning_images": Setting(40, "The most labelled images that α is tuned on.", 1, 10_000),
    "tuning_iou": Setting(0.05, "The overlap at which tuning counts a detection as correct.", 0.001, 1),
    "k1": Setting(0.1, "K1: how far the present error moves α.", 0, 1),
    "k2": Setting(0.1, "K2: how far the accumulated error moves α.", 0, 1),
    "k3": Setting(0.1, "K3: how far the change in error moves α.", 0, 1),
    "dispersion_steepness": Setting(100.0, "κ: how sharply confidence falls as residuals scatter.", 0.001, 100_000),
    "dispersion_centre": Setting(0.0305, "x: the residuals' variance at the middle of that fall.", 0.001, 0.06),
    "dispersion_ceiling": Setting(0.9, "γ: the depth of that fall.", 0, 1),
    "dsfe": Setting(True, "Average neighbouring lines (DSFE). Off: single lines."),
    "lfoa": Setting(True, "Even out the lamp's fall-off (LFOA)."),
    "lowess": Setting(True, "Take residuals from a LOWESS curve. Off: from the profile's mean."),
    "nnms": Setting(True, "Keep only the strongest of nearby outliers (NNMS)."),
    "outlier_index": Setting(True, "Give OutlierIndex as the confidence. Off: always 1."),
    "tuning": Setting(True, "Tune α for each direction on labelled images."),
    **SHARE,
}
