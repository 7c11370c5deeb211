"""A dataset's card."""

from dataclasses import dataclass, field
from typing import Annotated

from rest_framework import serializers

from flawboard_site.datasets.access import has_accepted, visible_versions
from flawboard_site.datasets.models import Dataset
from flawboard_site.datasets.use import dataset_use
from flawboard_site.web import fields
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import UNSET, Maybe, given


@dataclass(frozen=True, kw_only=True)
class DatasetInput:
    slug: Annotated[Maybe[str], fields.slug()] = UNSET
    title: Annotated[Maybe[str], fields.visible_line(allow_blank=False)] = UNSET
    description: Annotated[Maybe[str], fields.text("Markdown.")] = UNSET
    licence: Annotated[Maybe[str], fields.visible_line(help_text="Such as CC BY 4.0.")] = UNSET
    subset_licences: Annotated[
        Maybe[dict[str, str]],
        fields.Pairs(
            child=serializers.CharField(max_length=200),
            help_text="Where a subset's licence differs: subset = licence.",
        ),
    ] = UNSET
    credit: Annotated[Maybe[str], fields.text("Who made and labelled it.")] = UNSET
    citation: Annotated[Maybe[str], fields.text("How to cite it.")] = UNSET
    terms: Annotated[
        Maybe[str], fields.text("Markdown. If there are any, people accept them before they see an image.")
    ] = UNSET
    owners: Annotated[
        Maybe[list[str]], fields.names("Usernames. They see the hidden labels, and import new versions.")
    ] = UNSET
    challenges: Annotated[
        Maybe[list[str]],
        fields.names("Challenges that may use it. Their organizers see the hidden labels.", label="Shared with"),
    ] = UNSET

    @property
    def card(self) -> dict[str, object]:
        return {name: value for name, value in given(self).items() if name not in ("slug", "owners", "challenges")}


@dataclass(frozen=True, kw_only=True)
class NewDatasetInput(DatasetInput):
    slug: Annotated[str, fields.slug()] = field()  # Without a default.


@dataclass(frozen=True, kw_only=True)
class TermsInput:
    digest: Annotated[str, fields.digest("terms")] = ""


class DatasetBriefSerializer(OutputSerializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    licence = serializers.CharField()
    synthetic = serializers.BooleanField()


class DatasetSerializer(DatasetBriefSerializer):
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
        return has_accepted(self.context["scope"].viewer, dataset)

    def get_challenges(self, dataset: Dataset) -> list[str]:
        challenges = dataset_use().challenges_shared_with(self.context["scope"].viewer, dataset)
        return [challenge.slug for challenge in challenges]

    def get_versions(self, dataset: Dataset) -> list[int]:
        versions = visible_versions(self.context["scope"].viewer).filter(dataset=dataset)
        return list(versions.order_by("number").values_list("number", flat=True))
