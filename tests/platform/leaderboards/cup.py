"""A challenge of two tracks: boxes, and image scores that rank by a metric of which less is better."""

import numpy as np

from flawboard_site.challenges.models import Track
from flawboard_site.submissions import services
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, drain, received

CHALLENGE = "/api/v1/challenges/cloth/"
GATE = {"slug": "gate", "title": "Gate", "task": "anomaly", "metric": "overkill_at_escape"}


class Cup(Scene):
    def __init__(self, folder):
        super().__init__(folder)
        self.gate = editing.set_up_track(Track(challenge=self.challenge), self.track.version, GATE)
        editing.save_phase(self.gate, None, {"slug": "main", "daily_quota": None})
        editing.update(self.challenge, {"overall": {"rule": "mean_rank"}})
        self.users = {}

    def set_rule(self, overall):
        response = api(self.organizer).patch(CHALLENGE, {"overall": overall}, format="json")
        self.challenge.refresh_from_db()
        return response

    def add_team(self, name, boxes=None, gate=None):
        """Each track's quality, or None to skip it. Nothing is scored yet."""
        user = self.users[name] = UserFactory(username=name)
        team = teams.ensure_team(self.challenge, user)
        if boxes is not None:
            self.enter(user, self.predictions(boxes, seed=len(self.users)), score=False)
        if gate is not None:
            file = received(self.image_scores(gate, len(self.users)), "scores.csv")
            services.submit(phase=self.gate.phases.first(), team=team, author=user, upload=file, about=MethodInput())
        return team

    def with_teams(self):
        for name, boxes, gate in (("ada", 1, 1), ("bo", 0.6, 9), ("cy", 0.3, 0), ("di", 0.8, None), ("ed", None, 2)):
            self.add_team(name, boxes, gate)
        drain()
        return self

    def image_scores(self, quality, seed):
        rng = np.random.default_rng(seed)
        images = self.phase.split.images.order_by("public_id").values_list("name", "defective")
        rows = [f"{name},{quality * bool(defective) + rng.normal()}" for name, defective in images]
        return "\n".join(["image,score", *rows]).encode()

    def overall(self, user=None, **query):
        response = api(user).get(f"{CHALLENGE}overall/", query)
        assert response.status_code == 200, response.content
        return response.json()["results"]

    def track_board(self, slug, part):
        return api(self.organizer).get(f"{CHALLENGE}tracks/{slug}/leaderboard/", {"part": part}).json()["results"]
