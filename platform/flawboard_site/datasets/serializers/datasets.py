"""Datasets and versions as the API and the forms spell them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.findings import CHECKS, REMEDIES
from flawboard_eval.datasets.roles import CHOICES
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.datasets.access import has_accepted, owns, visible_versions
from flawboard_site.datasets.models import Dataset, Split, Version
from flawboard_site.datasets.serializers.images import ImageSerializer
from flawboard_site.datasets.services.packages import class_rows
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.web import fields
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.fields import Finite, In, Out, Pairs


class DatasetIn(In):
    slug = fields.slug()
    title = fields.line(allow_blank=False)
    description = fields.text("Markdown.")
    licence = fields.line(help_text="Such as CC BY 4.0.")
    subset_licences = Pairs(
        child=serializers.CharField(max_length=200),
        required=False,
        help_text="Where a subset's licence differs: subset = licence.",
    )
    credit = fields.text("Who made and labelled it.")
    citation = fields.text("How to cite it.")
    terms = fields.text("Markdown. If there are any, people accept them before they see an image.")
    owners = fields.names("Usernames. They see the hidden labels, and import new versions.")
    challenges = fields.names(
        "Challenges that may use it. Their organizers see the hidden labels.", label="Shared with"
    )


def _three(help_text: str, **options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=Finite(min_value=0), max_length=3, required=False, help_text=help_text, **options
    )


def layout_file(help_text: str, required: bool = False, **style: str) -> serializers.CharField:
    return fields.line(1 << 20, help_text, required=required, trim_whitespace=False, style={"widget": "code", **style})


class PlanIn(In):
    """See flawboard_eval.datasets.plan."""

    open = fields.flag(
        "Keep every label public, and rank on the whole test split, as papers do.", style={"section": "Hiding"}
    )
    keep_names = fields.flag("For data that is already distributed. Refused where names reveal labels.")
    hide = fields.names("The splits to hide; by default the test split.")
    public_share = Finite(required=False, min_value=0, max_value=1, help_text="Of a hidden split. 0.5 by default.")
    parts = Pairs(
        child=fields.Choice(["public", "private", "decoy"]),
        required=False,
        help_text="Your own lists, in place of a deal: image = public, private or decoy.",
    )
    resplit = fields.flag(
        "Make new, leak-free splits. Data without a test split always gets them.", style={"section": "Splitting"}
    )
    ratios = _three("Train, val and test. 60, 10, 30 by default.")
    caps = _three("In place of ratios: the most leak groups per class, such as VISION's 30, 30, 140.")
    serial = fields.line(
        help_text="A regular expression. Names that match alike are one unit. By default, Roboflow's copies.",
        allow_blank=False,
    )
    descriptor = fields.Choice([("light", "Light"), ("dinov2", "DINOv2 (needs the baselines extra)")], required=False)
    similarity = Finite(required=False, help_text="From which two defects count as the same. Above 1 turns that off.")
    seed = fields.count("By default a secret one.", 0, 1 << 53)
    classes = fields.names(
        "In order of index, where the files name none. For label maps, background first.",
        style={"section": "Classes and remedies"},
    )
    colors = fields.names("Each class's colour in label maps, such as 000000, ff0000.")
    exclude = fields.names("Images, by path or pattern.")
    remap = Pairs(child=serializers.CharField(max_length=200), required=False, help_text="class = other class.")
    drop = fields.names("Classes whose labels are dropped.")
    remedies = Pairs(
        child=serializers.CharField(max_length=20),
        required=False,
        help_text="check = remedy, such as zero-area = drop.",
    )

    forget_remedies = fields.flag("Inherit no remedies, exclusions or roles from the version before.")
    layout_file = layout_file(
        "Says what each file is. By default the layout is detected, or taken from a layout file in the archive.",
        section="Layout",
    )
    roles = Pairs(
        child=fields.Choice([role.value for role in CHOICES]),
        required=False,
        help_text="pattern = photos, masks, thermal, range or leave-out.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {
            key: None if value in ([], {}, "") else value for key, value in attrs.items()
        }  # None: back to its default.


class VersionIn(In):
    upload = serializers.UUIDField(
        required=False,
        label="Archive",
        help_text="A zip or tar.gz. Through the API, the id of its finished upload.",
        style={"widget": "upload"},
    )
    labels_upload = serializers.UUIDField(
        required=False,
        label="Separate hidden labels",
        help_text="Only if the archive's test images come without theirs.",
        style={"widget": "upload"},
    )
    path = fields.line(4000, "For administrators: a folder or archive on the server, in place of an upload.")
    labels_path = fields.line(4000, "For administrators: separate hidden labels on the server.")
    plan = PlanIn(required=False)


class RemedyIn(In):
    check = fields.Choice([key for key, check in CHECKS.items() if check.remedies])
    remedy = fields.Choice(list(REMEDIES.items()))
    label = fields.line(help_text="The class to remap or drop.")  # type: ignore[assignment]
    to = fields.line(help_text="The class to remap it to.")


class SplitOut(Out):
    name = serializers.CharField()
    access = serializers.CharField()
    released = serializers.BooleanField()
    images = serializers.IntegerField(source="size")
    labelled = serializers.SerializerMethodField(help_text="Whether its download holds labels.")

    def get_labelled(self, split: Split) -> bool:
        return split.access != Split.Access.UNLABELLED and not split.secret


class ClassOut(Out):
    subset = serializers.CharField()
    index = serializers.IntegerField(help_text="In YOLO files.")
    id = serializers.IntegerField(help_text="COCO's category_id.")
    pixel = serializers.IntegerField(help_text="In label maps.")
    name = serializers.CharField()
    color = serializers.CharField()


class VersionOut(Out):
    dataset = serializers.CharField(source="dataset.slug")
    number = serializers.IntegerField()
    status = serializers.CharField()
    message = serializers.CharField()
    withdrawn_at = serializers.DateTimeField(allow_null=True, help_text="Set while its downloads are withdrawn.")
    layout = serializers.CharField()
    layouts = serializers.ListField(child=serializers.CharField(), help_text="Those that it can be downloaded in.")
    splits = SplitOut(many=True)
    classes = serializers.SerializerMethodField()
    job = serializers.SerializerMethodField()

    @extend_schema_field(ClassOut(many=True))
    def get_classes(self, version: Version) -> Any:
        return class_rows(version)

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, version: Version) -> Any:
        job = queue.latest(queue.IMPORT, version.pk) if version.status == Version.Status.IMPORTING else None
        return job and JobSerializer(job).data


class TermsIn(In):
    digest = fields.digest("terms")


class DatasetBrief(Out):
    slug = serializers.CharField()
    title = serializers.CharField()
    licence = serializers.CharField()
    synthetic = serializers.BooleanField()


class DatasetOut(DatasetBrief):
    description = serializers.CharField()
    subset_licences = serializers.DictField(child=serializers.CharField())
    credit = serializers.CharField()
    citation = serializers.CharField()
    terms = serializers.CharField()
    terms_digest = serializers.SerializerMethodField()
    terms_accepted = serializers.SerializerMethodField()
    owners = fields.Usernames()
    challenges = serializers.SerializerMethodField()
    versions = serializers.SerializerMethodField()

    def get_terms_digest(self, dataset: Dataset) -> str:
        return digest_of(dataset.terms)

    def get_terms_accepted(self, dataset: Dataset) -> bool:
        return bool(has_accepted(self.context["scope"].viewer, dataset))

    def get_challenges(self, dataset: Dataset) -> list[str]:
        viewer = self.context["scope"].viewer
        return list(
            (
                dataset.challenges if owns(viewer, dataset) else visible_challenges(viewer).filter(datasets=dataset)
            ).values_list("slug", flat=True)
        )

    def get_versions(self, dataset: Dataset) -> list[int]:
        return list(
            visible_versions(self.context["scope"].viewer)
            .filter(dataset=dataset)
            .order_by("number")
            .values_list("number", flat=True)
        )


class StatisticsOut(Out):
    splits = serializers.DictField(
        child=serializers.DictField(), help_text="Of a hidden split, only the number of images."
    )
    comparisons = fields.records(help_text="Kolmogorov-Smirnov tests.")


class ImageQuery(Out):
    subset = fields.line(255)
    state = fields.Choice(["defective", "good"], required=False)
    size = fields.Choice(["small", "medium", "large"], required=False)
    contact = fields.Choice(["border", "interior"], required=False)
    name = fields.line(255, "A class.")


class ImageDetailOut(Out):
    image = ImageSerializer()
    layers = serializers.ListField(child=serializers.CharField())
    shapes = fields.records(allow_null=True, help_text="Null where labels are hidden or unknown.")
    original = serializers.CharField(allow_null=True)
    part = serializers.CharField(allow_null=True)


class DownloadQuery(Out):
    layout = fields.line(20, "One of the version's layouts; by default its own.")
    good_only = fields.flag("Only the defect-free images, for one-class training.")
    hidden_labels = fields.flag("For owners and organizers: a hidden split with its labels.")
