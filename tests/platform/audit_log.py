"""A challenge's audit log, as the API gives it, in a form that a test can compare at a glance."""

from typing import NamedTuple

from tests.platform.scenes import api


class Line(NamedTuple):
    action: str
    names: dict = {}  # With the person, if it concerns one.
    changes: dict = {}  # For each field, its old and new value.


class LogReader:
    def __init__(self, user, challenge="cloth"):
        self.client = api(user)
        self.address = f"/api/v1/challenges/{challenge}/events/"
        self.seen = len(self.events())

    def events(self):
        response = self.client.get(self.address, {"page_size": 500})
        return response.json()["results"][::-1] if response.status_code == 200 else []

    def new_lines(self, actor):
        """Those since the last look, oldest first. All must be that actor's."""
        events = self.events()[self.seen :]
        self.seen += len(events)
        assert [event["actor"] for event in events] == [actor and actor.username] * len(events)
        return [_as_line(event) for event in events]


def _as_line(event):
    person = {"person": event["person"]} if event["person"] else {}
    changes = {change["field"]: (change["old"], change["new"]) for change in event["changes"]}
    return Line(event["action"], event["details"] | person, changes)


def in_phase(scene, **names):
    """The names of a line that is about something in the scene's phase."""
    return {"track": scene.track.slug, "phase": scene.phase.slug, **names}


def created(**values):
    return {field: ("", value) for field, value in values.items()}


def deleted(**values):
    return {field: (value, "") for field, value in values.items()}
