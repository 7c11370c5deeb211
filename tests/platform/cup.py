"""A challenge without tracks, which is all that threads, registrations and most notifications need."""

from flawboard_site.challenges.models import Challenge
from flawboard_site.teams import services as teams
from tests.platform.scenes import UserFactory, api

CUP = "/api/v1/challenges/cup/"


class Cup:
    def __init__(self, *members):
        self.organizer = UserFactory(username="boss")
        self.challenge = Challenge.objects.create(slug="cup", title="The Cup", visibility="public")
        self.challenge.organizers.add(self.organizer)
        for member in members:
            teams.register(self.challenge, member, accept_rules=False)

    def set(self, **values):
        Challenge.objects.filter(slug="cup").update(**values)
        self.challenge.refresh_from_db()

    def post(self, user, path, status=None, **body):
        response = api(user).post(CUP + path, body, format="json")
        assert response.status_code == status if status else response.status_code < 300, response.content
        return response.json() if response.content else None

    def ask(self, user, title="Is outside data allowed?", body="Such as ImageNet.", **more):
        """Returns the thread's path, from the challenge on."""
        return f"questions/{self.post(user, 'questions/', title=title, body=body, **more)['key']}/"

    def reply(self, user, thread, body="Yes.", status=None):
        return self.post(user, f"{thread}posts/", status, body=body)

    def moderate(self, path, action):
        return self.post(self.organizer, f"{path}moderation/", action=action)

    def announce(self, title="New data", body="Version 2 is out."):
        return self.post(self.organizer, "announcements/", title=title, body=body)

    def threads(self, user, **query):
        return api(user).get(f"{CUP}questions/", query).json()["results"]

    def titles(self, user, **query):
        return [thread["title"] for thread in self.threads(user, **query)]

    def bodies(self, user, thread):
        return [post["body"] for post in api(user).get(CUP + thread).json()["posts"]]


def told(user, **query):
    """The titles of their notifications, the oldest first."""
    return [row["title"] for row in api(user).get("/api/v1/notifications/", query).json()["results"]][::-1]
