from django.db.models import QuerySet

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.discussions import services
from flawboard_site.discussions.models import Post, Thread
from flawboard_site.discussions.scopes import PostScope, ThreadScope, post_author
from flawboard_site.discussions.selectors import threads_in, with_posts
from flawboard_site.discussions.serializers import (
    ConversationSerializer,
    PostModerationInput,
    PostSerializer,
    ReplyInput,
    ThreadInput,
    ThreadModerationInput,
    ThreadQuery,
    ThreadSerializer,
)
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone


@action("GET", allow=anyone, gives=ThreadSerializer, many=True)
def list_threads(scope: ChallengeScope, data: ThreadQuery) -> QuerySet[Thread]:
    """List the questions."""
    return threads_in(scope.viewer, scope.challenge, search=data.q, unanswered=data.unanswered)


@action("POST", allow=logged_in, gives=ConversationSerializer, status=201)
def ask_question(scope: ChallengeScope, data: ThreadInput) -> Thread:
    """Ask a question.

    The organizers are notified, and so are you when someone replies.
    """
    thread = services.ask(scope.challenge, scope.viewer, title=data.title, body=data.body, private=data.private)
    return with_posts(scope.viewer, thread)


@action("GET", allow=anyone, gives=ConversationSerializer)
def get_thread(scope: ThreadScope) -> Thread:
    """Get a question with its replies."""
    return with_posts(scope.viewer, scope.thread)


@action("POST", allow=logged_in, gives=PostSerializer, status=201)
def reply_to_thread(scope: ThreadScope, data: ReplyInput) -> Post:
    """Reply."""
    return services.reply(scope.thread, scope.viewer, data.body)


@action("POST", allow=organizer, gives=ConversationSerializer)
def moderate_thread(scope: ThreadScope, data: ThreadModerationInput) -> Thread:
    """Pin, lock or hide a thread.

    A pinned thread heads the list, and only organizers reply in a locked one. A hidden one is shown only to its author
    and the organizers.
    """
    return with_posts(scope.viewer, services.moderate(scope.thread, data.action, actor=scope.user))


@action("POST", allow=organizer, gives=PostSerializer)
def moderate_post(scope: PostScope, data: PostModerationInput) -> Post:
    """Hide or show a reply.

    A hidden reply is shown only to its author and the organizers.
    """
    return services.set_post_hidden(scope.post, data.action == "hide", actor=scope.user)


@action("DELETE", allow=post_author)
def delete_post(scope: PostScope) -> None:
    """Delete my post.

    This cannot be undone. A question's title goes with it. Replies stay, and so does any mail that has been sent.
    """
    services.delete_post(scope.post, actor=scope.user)
