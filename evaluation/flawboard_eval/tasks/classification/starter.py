"""The starter entry of a classification track."""

from flawboard_eval.scoring.starters import Starter
from flawboard_eval.tasks.classification.classes import class_names

STARTER = Starter(
    """
    # A probability for each of the classes, in their order. The last is that of defect-free images.
    scores = np.full(len(classes), float(oddness(image).max()))
    scores[-1] = 1.001 - scores[-1]
    return {"scores": scores / scores.sum()}
    """,
    class_names=class_names,
)
