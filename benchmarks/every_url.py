"""Request every page and API route of a site, in this process. Each request is undone, so all meet the same site."""

import copy
import hashlib
import json
import re
import time
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.test import Client

import flawboard_site.urls  # noqa: F401 - it declares the routes.
from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.authorization import logins
from flawboard_site.authorization.serializers import LoginInput
from flawboard_site.baselines import services as baselines
from flawboard_site.challenges.models import Phase
from flawboard_site.discussions import services as discussions
from flawboard_site.files import uploads
from flawboard_site.model_entries import reproducing
from flawboard_site.notifications import unsubscribing
from flawboard_site.teams import services
from flawboard_site.webhooks.models import Webhook
from flawboard_site.winners.models import MaterialsRequest
from tests.addresses import every_address

CHUNK = b"[]"
LINE = {"images_per_part": 1, "speed": 60, "defect_share": 0.02, "escape_cost": 50, "false_alarm_cost": 1}
FAR_OFF = "2099-01-01T00:00Z"
SLOW = 2.0  # Seconds, from which one request is not repeated.


def _scene() -> tuple[User, dict[str, Any], dict[str, Any]]:
    """An administrator who also takes part, the names in addresses, and what to send to each route."""
    phase = Phase.objects.get()
    challenge, entry = phase.track.challenge, phase.submissions.earliest("id")
    user, slug = entry.author, challenge.slug
    services.register(challenge, rival := User.objects.create(username="rival"), accept_rules=False)
    other, finished = services.ensure_team(challenge, rival), uploads.begin(user, "none.json", len(CHUNK))
    chunk = {"offset": 0, "sha256": hashlib.sha256(CHUNK).hexdigest()}
    uploads.append(finished, chunk=CHUNK, **chunk)
    tried = entry.model_runs.create(split=phase.split, subsets=[""], is_try=True, status="done", predictions=entry.file)
    image = phase.split.images.first()
    challenge.tracks.update(line=LINE)
    challenge.overall = {"rule": "mean_rank"}
    challenge.save()
    reproducing.attach_model(entry, uploads.get_finished_upload(user, finished.pk), actor=user)
    thread = discussions.ask(challenge, Viewer(user), title="Masks?", body="As RLE?")
    leader = phase.standings.get(part="public", rank=1).team_id
    asked = MaterialsRequest.objects.create(team_id=leader, items=["report"], due_at=FAR_OFF)
    delivery = asked.deliveries.create(item="report", file=entry.file, file_name="a.pdf", received_at=entry.received_at)
    webhook = Webhook.objects.create(url="https://receiver.invalid/")  # All is undone, so nothing is sent.
    login, device_code = logins.begin(LoginInput())
    names = {
        **dict.fromkeys(("challenge", "track", "dataset"), slug),
        "phase": phase.slug,
        "version": 1,
        "split": "test",
        "image": 1,
        "example": 1,
        "edition": 1,
        "result": 1,
        "layer": "visible",
        "table": "border",
        "index": 0,
        "team": leader,
        "delivery": delivery.pk,
        "award": asked.team.awards.create(phase=phase, title="First prize").pk,
        "submission": entry.pk,
        "model_run": tried.pk,
        "drawing": tried.drawings.create(image=image, file=image.thumbnail).pk,
        "page": challenge.pages.create(slug="faq", title="FAQ").slug,
        "announcement": challenge.announcements.create(title="News").pk,
        "reported": phase.track.reported.create(method="M", citation="C", metrics={"ap": 0.5}).pk,
        "grant": other.grants.create(phase=phase, count=1).pk,
        "thread": thread.key,
        "post": discussions.reply(thread, Viewer(user), "Or polygons?").number,
        "question": challenge.registration_questions.create(slug="affiliation", label="Affiliation").slug,
        "registration": other.members.get().pk,
        "webhook": webhook.pk,
        "webhook_delivery": webhook.deliveries.create().pk,
        "user_code": login.user_code,
        "token": tokens.issue(user, "another")[0].pk,
        "upload": uploads.begin(user, "more.json", 2 * len(CHUNK)).pk,
        "run": baselines.start_runs(phase, "texture-adaptive", {}, actor=None)[0].pk,
    }
    sent = {
        **{name: {"code": challenge.invitation} for name in ("get_invitation", "accept_invitation")},
        **{name: {"code": other.invitation} for name in ("get_team_invitation", "join_team")},
        "send_chunk": chunk,
        "add_webhook": {"url": webhook.url},
        "approve_login": {"name": "New"},
        "collect_token": {"device_code": device_code},
        **{name: {"other": phase.submissions.latest("id").pk} for name in ("compare", "get_comparison")},
        **{name: {"slug": "more"} for name in ("add_challenge", "add_dataset", "add_page", "add_phase")},
        **{name: {"name": "New"} for name in ("add_token", "name_team", "add_team")},
        **{name: {"reason": "Why not"} for name in ("exclude_team", "exclude_submission")},
        **{name: {"username": user.username} for name in ("delete_me", "set_role")},
        "begin_upload": {"name": "a.zip", "size": 10},
        "apply_configuration": {"yaml": f"slug: {slug}\ntitle: New"},
        "use_preset": {"preset": "texture-adaptive", "slug": "more", "dataset": slug},
        "announce": {"title": "News"},
        "ask_question": {"title": "Boxes?", "body": "In pixels?"},
        "reply_to_thread": {"body": "Yes."},
        **{name: {"action": "hide"} for name in ("moderate_thread", "moderate_post")},
        "add_registration_question": {"slug": "country"},
        "unsubscribe": {"code": unsubscribing.code_for(user)},
        "add_track": {"slug": "more", "task": "box", "dataset": slug},
        "edit_track": {"metric": "ap"},
        "edit_phase": {"final_entries": 3},
        "add_reported": {"method": "M", "citation": "C", "metrics": {"ap": 0.5}},
        "decide_registration": {"status": "rejected"},
        "grant_submissions": {"phase": f"{slug}/{phase.slug}", "count": 1},
        "import_version": {"upload": str(finished.pk)},
        "settle_folder": {"folder": "test", "role": "photos"},
        "edit_layout": {"layout_file": ""},
        "remedy_version": {"check": "zero-area", "remedy": "drop"},
        **{name: {"upload": str(finished.pk)} for name in ("submit", "attach_model")},
        "describe_line": LINE,
        "request_materials": {"teams": [other.pk], "due_at": FAR_OFF},
        "deliver": {"item": "report", "upload": str(finished.pk)},
        "give_award": {"team": leader, "phase": f"{slug}/{phase.slug}", "title": "Second prize"},
        "start_run": {"recipe": "texture-adaptive"},
    }
    return user, names, sent


def _requests(names: dict[str, Any], sent: dict[str, Any]) -> Iterator[tuple[str, str, str, Any]]:
    """Label, method, address and body."""
    for found in every_address():
        name, method = found.name, found.method
        if not found.in_api and (method != "GET" or name in ("healthz", "api_docs", "schema")):
            continue
        values = dict(sent.get(name, {}))
        address = found.path(names | {"code": values.pop("code", "")})
        label = f"API {name}" if found.in_api else f"page {name}"
        if name == "send_chunk" or "compar" in name:
            yield label, method, f"{address}?{'&'.join(f'{key}={value}' for key, value in values.items())}", CHUNK
        else:
            yield label, method, address, json.dumps(values)
        for query in VIEWS.get(name, ()):
            yield f"{label}?{query}", method, f"{address}?{query}", ""


BOARDS = ("q=simulated+1", "sort=ap50", "as_of=2100-01-01T00:00Z", "part=private&page=99")
VIEWS = {
    **dict.fromkeys(("board", "get_board"), BOARDS),
    **dict.fromkeys(("images", "list_images"), ("name=class+2&contact=border",)),
    **dict.fromkeys(("errors", "list_errors"), ("outcome=missed&name=class+2",)),
    **dict.fromkeys(("submissions", "list_submissions"), ("status=scored",)),
    "download_vendor_copy": ("figures=true",),
    "people": ("show=registrations",),
}


@transaction.atomic
def timings(only: str = "") -> str:
    """As JSON: each request's status, and the best of three times in seconds."""
    user, names, sent = _scene()
    (client := Client(SERVER_NAME="127.0.0.1")).force_login(user)
    cookies, found = copy.deepcopy(client.cookies), {}
    for label, method, address, body in _requests(names, sent):
        if not re.search(only, label):
            continue
        seconds: list[float] = []
        while len(seconds) < 3 and min(seconds, default=0) < SLOW:
            client.cookies, start = copy.deepcopy(cookies), time.perf_counter()
            with transaction.atomic():
                response = client.generic(method, address, "" if method == "GET" else body, "application/json")
                response.getvalue()
                seconds.append(time.perf_counter() - start)
                transaction.set_rollback(True)
        found[label] = (response.status_code, min(seconds))
    transaction.set_rollback(True)
    return json.dumps(found)
