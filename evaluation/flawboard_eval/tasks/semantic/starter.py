"""The starter entry of a semantic track."""

from flawboard_eval.scoring.starters import Starter, defect_names

STARTER = Starter(
    """
    # (H, W): each pixel's index into the classes. 0 is the background.
    label_map = np.where(oddness(image) > 0.5, len(classes) - 1, 0).astype(np.uint8)
    return {"label_map": label_map}
    """,
    class_names=lambda subset: [subset.background.name, *defect_names(subset)],
)
