from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

from flawboard_site.discussions.services import MODERATIONS
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query

LONGEST_POST = 10_000
BODY_HELP = f"Markdown, without pictures or HTML. Up to {LONGEST_POST:,} characters."


def _body(label: str) -> serializers.CharField:
    return fields.line(LONGEST_POST, BODY_HELP, allow_blank=False, label=label, style={"widget": "textarea"})


@dataclass(frozen=True, kw_only=True)
class ThreadInput:
    title: Annotated[str, fields.visible_line(allow_blank=False)]
    body: Annotated[str, _body("Question")]
    private: Annotated[bool, fields.flag("This cannot be changed later.", label="Only the organizers may read it")] = (
        False
    )


@dataclass(frozen=True, kw_only=True)
class ReplyInput:
    body: Annotated[str, _body("Your reply")]


@dataclass(frozen=True, kw_only=True)
class ThreadModerationInput:
    action: Annotated[str, fields.Choice([(name, name.capitalize()) for name in MODERATIONS])]


@dataclass(frozen=True, kw_only=True)
class PostModerationInput:
    action: Annotated[str, fields.Choice([("hide", "Hide"), ("show", "Show")])]


@dataclass(frozen=True, kw_only=True)
class ThreadQuery(Query):
    q: Annotated[str, fields.line(200, "Words in a title or a post.")] = ""
    unanswered: Annotated[bool, fields.flag("Only the threads in which no organizer has written.")] = False


class PostSerializer(OutputSerializer):
    number = serializers.IntegerField(help_text="Within its thread. The question is 1.")
    author = serializers.CharField(source="author.username")
    by_organizer = serializers.BooleanField()
    body = serializers.CharField()
    hidden = serializers.BooleanField(help_text="Then only its author and the organizers see it.")
    created_at = serializers.DateTimeField()


class ThreadSerializer(OutputSerializer):
    key = serializers.CharField()
    title = serializers.CharField()
    author = serializers.CharField(source="author.username", allow_null=True)
    private = serializers.BooleanField(source="is_private", help_text="Only its author and the organizers see it.")
    pinned = serializers.BooleanField()
    locked = serializers.BooleanField()
    hidden = serializers.BooleanField()
    answered = serializers.BooleanField(help_text="Whether an organizer has replied.")
    replies = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    last_post_at = serializers.DateTimeField()


class ConversationSerializer(ThreadSerializer):
    posts = PostSerializer(many=True, source="shown_posts")
