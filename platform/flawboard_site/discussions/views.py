from django.urls import reverse

from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.scopes import ChallengeScope
from flawboard_site.discussions import api
from flawboard_site.discussions.access import reply_refusal
from flawboard_site.discussions.models import Post, Thread
from flawboard_site.discussions.scopes import PostScope, ThreadScope
from flawboard_site.discussions.selectors import threads_in, with_posts
from flawboard_site.discussions.serializers import BODY_HELP, ThreadQuery
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, paginate, read_query


@page("discussions/threads.html", allow=anyone)
def threads(scope: ChallengeScope) -> Context:
    query = read_query(scope, ThreadQuery)
    found = threads_in(scope.viewer, scope.challenge, search=query.q, unanswered=query.unanswered)
    return {"threads": paginate(scope, found), "query": query}


@page("discussions/thread.html", allow=anyone)
def thread(scope: ThreadScope) -> Context:
    return {
        "thread": with_posts(scope.viewer, scope.thread),
        "refusal": reply_refusal(scope.viewer, scope.thread),
        "body_help": BODY_HELP,
    }


class AskView(ActionFormView[ChallengeScope, Thread]):
    action = api.ask_question
    template_name = "discussions/ask.html"
    button = "Ask"

    def get_choices(self) -> Choices:
        return {"private": {}} if self.scope.challenge.visibility == Challenge.Visibility.SEALED else {}

    def get_success_url(self, result: Thread) -> str:
        return result.get_absolute_url()


class ThreadFormView[S: ThreadScope, Result: (Thread, Post)](ActionFormView[S, Result]):
    def get_context_data(self) -> Context:
        return {"subject": self.scope.thread.title}

    def get_success_url(self, result: Result) -> str:
        return result.get_absolute_url()


class ReplyView(ThreadFormView[ThreadScope, Post]):
    action = api.reply_to_thread
    button = "Reply"


class ModerateThreadView(ThreadFormView[ThreadScope, Thread]):
    action = api.moderate_thread


class ModeratePostView(ThreadFormView[PostScope, Post]):
    action = api.moderate_post


class DeletePostView(ActionFormView[PostScope, None]):
    action = api.delete_post
    template_name = "discussions/delete_post.html"
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.thread.title, "post": self.scope.post}

    def get_success_message(self, result: None) -> str:
        return "Your post is deleted."

    def get_success_url(self, result: None) -> str:
        return reverse("threads", args=[self.scope.challenge.slug])
