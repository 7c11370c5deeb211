"""The threads and posts that a URL names."""

from functools import cached_property

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import CHALLENGE, ChallengeScope
from flawboard_site.discussions.access import visible_posts, visible_threads
from flawboard_site.discussions.models import Post, Thread
from flawboard_site.web.errors import Forbidden

THREADS = f"{CHALLENGE}questions/"
THREAD = f"{THREADS}<slug:thread>/"
POST = f"{THREAD}posts/<int:post>/"


class ThreadScope(ChallengeScope):
    @cached_property
    def thread(self) -> Thread:
        threads = visible_threads(self.viewer).filter(challenge=self.challenge)
        return self.get_or_404("thread", threads, key=self.kwargs["thread"])

    def look_up(self) -> object:
        return self.thread


class PostScope(ThreadScope):
    @cached_property
    def post(self) -> Post:
        return self.get_or_404("post", visible_posts(self.viewer), thread=self.thread, number=self.kwargs["post"])

    def look_up(self) -> object:
        return self.post


def post_author(scope: PostScope) -> None:
    logged_in(scope)
    if scope.post.author != scope.user:
        raise Forbidden("Only its author may delete a post. An organizer can hide it.")
