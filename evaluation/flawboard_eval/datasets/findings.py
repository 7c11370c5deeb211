"""What can be wrong with a dataset, and what is done about it."""

from dataclasses import dataclass
from typing import Protocol

import msgspec

EXCLUDE = "exclude"
REMAP = "remap"
DROP = "drop"
UNFLAG = "unflag"
IGNORE_TAG = "ignore-tag"
ACCEPT = "accept"
DECOMPRESS = "decompress"
CHOSEN_ROLE = "chosen-role"
CHOSEN_LAYOUT = "chosen-layout"
# The checks that record what was done to images and classes by name.
EXCLUDED = "excluded"
EDITED = "edited"
REMEDIES = {
    EXCLUDE: "Exclude the image",
    REMAP: "Remap the label to another class",
    DROP: "Drop the label",
    UNFLAG: "Count them as ordinary defects",
    IGNORE_TAG: "Ignore the orientation tag",
    DECOMPRESS: "Hand the hidden images out uncompressed",
    ACCEPT: "Accept it as it is",
}


@dataclass(frozen=True)
class Check:
    title: str
    outcome: str = ""  # What is done about it, where it does not block. Without one, it always blocks.
    remedies: tuple[str, ...] = ()


LAYOUTS_READ = (
    "Labels are read from COCO, YOLO, Pascal VOC, labelme, CVAT and Label Studio files, run-length tables, masks, "
    "and a folder for each class. Export any other format as COCO."
)
KEPT_FOR_TRAINING = "Kept, since they are in the training split."
CHECKS = {
    "unexplained-picture": Check("Pictures that no rule of the layout explains", "", (EXCLUDE,)),
    "label-like-picture": Check("Photos that look like masks or label maps", "", (EXCLUDE, ACCEPT)),
    "marked-picture": Check("Photos that look like another with marks drawn on it", "", (EXCLUDE, ACCEPT)),
    "telltale-files": Check(
        "Hidden files that give their labels away without being looked at", "", (DECOMPRESS, ACCEPT)
    ),
    "opens-hidden-labels": Check("Open images that are hidden in an unfinished phase", "", (EXCLUDE,)),
    "wrong-frame-size": Check("Thermal or range frames of another size than their photo", "", (EXCLUDE, ACCEPT)),
    "unreadable-image": Check("Images that cannot be read", "", (EXCLUDE,)),
    "unreadable-labels": Check("Labels that cannot be read", "", (EXCLUDE,)),
    "missing-image": Check("Labelled images whose file is missing", "", (EXCLUDE,)),
    "undeclared-class": Check("Labels of an undeclared class", "", (REMAP, DROP, EXCLUDE)),
    "wrong-size": Check("Sizes that disagree with the labels", "", (EXCLUDE,)),
    "wrong-orientation": Check("EXIF orientations that disagree with the labels", "", (IGNORE_TAG, EXCLUDE)),
    "no-labels": Check("Datasets in which no labels were found", ""),
    "too-coarse": Check("Labels that say too little for the task", ""),
    "all-crowd": Check("Splits in which every label is flagged as a crowd", KEPT_FOR_TRAINING, (UNFLAG,)),
    "zero-area": Check("Boxes or masks without area", KEPT_FOR_TRAINING, (DROP, EXCLUDE)),
    "outside": Check("Boxes outside their image", KEPT_FOR_TRAINING, (DROP, EXCLUDE)),
    "repeated": Check("Labels that are repeated exactly", "The copy is dropped.", (DROP, EXCLUDE)),
    "sticks-out": Check("Boxes that reach past their image", "Kept as they are.", (DROP, EXCLUDE)),
    "crowd": Check("Labels flagged as crowds", "Kept. As in COCO, they are neither found nor missed.", (UNFLAG, DROP)),
    "over-cap": Check(
        "Images with over 100 defects of one class", "Kept. Raise the track's cap to find them all.", (EXCLUDE,)
    ),
    "turned": Check("Images that an EXIF tag turns", "Shown upright, which is how the labels are read.", (IGNORE_TAG,)),
    "missing-labels": Check("Images without labels", "Kept as unlabelled, and never scored.", (EXCLUDE,)),
    "no-label-file": Check("Images without a label file", "Taken as defect-free, as YOLO defines it.", (EXCLUDE,)),
    "orphan-labels": Check("Labels without an image", "Left out."),
    "unreadable-metadata": Check("Metadata tables that cannot be read", "Left out, so they give no slices."),
    "ambiguous-metadata": Check(
        "Metadata columns that can be read in two ways", "Kept as text, so they are not binned or grouped."
    ),
    "orphan-metadata": Check("Rows of metadata without an image", "Left out."),
    "missing-metadata": Check("Images without metadata", "Kept, in a slice called (none).", (EXCLUDE,)),
    "missing-frame": Check("Photos without the thermal or range frame that others have", "Kept.", (EXCLUDE,)),
    "merged-names": Check("Class names that look alike", "Taken as one class."),
    "unread-file": Check(
        "Archives, and pictures in formats that are not read", "Left out. Unpack or convert them if they are needed."
    ),
    "empty-file": Check("Empty files that may have held labels", "Left out. Export them again if they are needed."),
    "unused-pattern": Check("Patterns that match no file", "They change nothing. Check their spelling."),
    "no-good-folder": Check("Class folders without one called good", "Every folder is taken as a kind of defect."),
    "suggestive-files": Check("Hidden files that hint at their labels without being looked at", "Kept.", (DECOMPRESS,)),
    "several-pages": Check("Images with several pages or frames", "Only the first is shown, and handed out if hidden."),
    "empty-class": Check("Classes without any label", "Kept in the class table.", (DROP, ACCEPT)),
    "second-label-file": Check("Images labelled differently in two files", "The file nearest the images is used."),
    "unlisted": Check("Images in no split list", "Kept in a split called `unlisted`.", (EXCLUDE,)),
    "unused-parent": Check("Parent categories without labels", "Left out of the class table."),
    "grey-edges": Check("Masks with grey edges", "Cut at half of full brightness."),
    "empty-mask": Check(
        "Defective images with an empty mask", "Kept as defective, with no defective pixel.", (EXCLUDE,)
    ),
    "missing-mask": Check(
        "Defective images without a mask", "Kept as defective. Their part gets no pixel metrics.", (EXCLUDE,)
    ),
    "duplicate": Check("Identical images within a split", "Kept, in one leak group.", (EXCLUDE,)),
    "duplicate-across": Check("Identical images in two splits", "Kept. A re-split removes the leak.", (EXCLUDE,)),
    "duplicate-dropped": Check("Identical images", "Dropped by the re-split; the first of each is kept."),
    "leak": Check("Held-out images related to one in another split", "Kept. A re-split removes the leak.", (EXCLUDE,)),
    "immovable": Check("Images that the re-split cannot move freely", "The others move, as far as that helps."),
    "set-aside": Check(
        "Open images related to one that an unfinished phase hides",
        "Moved beside it as decoys, which are never scored. Whoever downloaded them before still has them.",
    ),
    "not-held-out": Check(
        "Images that cannot follow the hold-out", "Kept in the test split as decoys, which are never scored."
    ),
    "unmet-ratios": Check("Splits that miss their ratios", "Kept."),
    "published-labels": Check("Hidden splits whose labels are out already", "Kept."),
    "absent-class": Check("Classes absent from a scored part", "Left out of that part's means."),
    "one-sided-part": Check(
        "Scored parts without good or without defective images",
        "Kept. Image AUROC is undefined there, and cannot rank.",
    ),
    CHOSEN_ROLE: Check("Roles that the owner chose", "Applied again."),
    CHOSEN_LAYOUT: Check("Layout files that the owner gave", "Followed again."),
    "excluded": Check("Images excluded by name", "Left out."),
    "edited": Check("Labels remapped or dropped by class", "Changed as asked."),
}
OF_METADATA = ("unreadable-metadata", "ambiguous-metadata", "orphan-metadata")  # They are about no one split.
LEAKS = ("unexplained-picture", "label-like-picture", "marked-picture", "telltale-files", "opens-hidden-labels")


class Located(Protocol):
    """What a finding keeps of a sample."""

    @property
    def path(self) -> str: ...

    @property
    def split(self) -> str: ...


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    check: str  # A key of CHECKS.
    path: str  # The image, or failing that the file.
    split: str = ""
    detail: str = ""
    label: str = ""  # The class, where the remedy is to remap or drop it.
    instance: int | None = None  # Which of the image's labels, where it is about one.
    remedy: str = ""  # The one that was applied.
    inherited: bool = False  # The owner chose it in an earlier version.

    @classmethod
    def about(
        cls, sample: Located, check: str, detail: str = "", label: str = "", instance: int | None = None
    ) -> Finding:
        return cls(check, sample.path, sample.split, detail, label, instance)

    @property
    def blocks(self) -> bool:
        """Whether scores would be wrong if it were left as it is."""
        outcome = CHECKS[self.check].outcome
        return not self.remedy and (not outcome or (outcome == KEPT_FOR_TRAINING and self.split != "train"))

    @property
    def outcome(self) -> str:
        if self.blocks:
            harm = "Labels could leak" if self.check in LEAKS else "Scores would be wrong"
            return f"{harm}, so this blocks until it is remedied."
        outcome = f"Remedied: {REMEDIES[self.remedy].lower()}." if self.remedy else CHECKS[self.check].outcome
        return f"{outcome} Inherited from the version before." if self.inherited else outcome


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """A remedy as it was applied to one file or class. The next version inherits it while that is unchanged."""

    check: str
    remedy: str
    path: str  # As the finding named it.
    sha256: str = ""  # Of the file. Without one it is known by its path.
    size: int = 0
    detail: str = ""  # What the finding must say too, or the class to remap to.
    has_copy: bool = False  # An identical file stayed in the dataset, so this holds only at its own path.
