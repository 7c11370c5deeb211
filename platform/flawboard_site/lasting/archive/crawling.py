"""A challenge's archive. It asks the site's own views for each page as a visitor, so it can hold nothing more."""

import mimetypes
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles import finders
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.urls import Resolver404, ResolverMatch, resolve, reverse
from django.utils import timezone

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge
from flawboard_site.lasting.access import recorded_entries
from flawboard_site.lasting.archive.rewriting import rewrite
from flawboard_site.web.errors import Denied

FRONT_PAGE = "index.html"
# The routes that are followed, each with the keys of a query that make another file of it.
ROUTES: dict[str, tuple[str, ...]] = {
    "challenge": (),
    "text_page": (),
    "rules": (),
    "board": ("phase", "part", "page"),
    "api:export_board": ("phase", "part", "format"),
    "insights": ("phase",),
    "transfer": (),
    "api:export_transfer": ("format",),
    "frozen_board": ("page",),
    "frozen_board_badge": (),
    "overall": ("part", "page"),
    "api:export_overall": ("part", "format"),
    "frozen_overall": ("page",),
    "frozen_overall_badge": (),
    "threads": ("page",),
    "thread": ("page",),
    "entry_record": (),
    "entry_badge": (),
    "dataset": (),
    "api:get_picture": (),
}
FILE_NAME = re.compile(r"(?:[\w-][\w.-]*/)*[\w-][\w.-]*")  # It means the same on every disk, and in a link.


@dataclass(frozen=True)
class Address:
    path: str
    query: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Fetched:
    name: str  # In the archive.
    address: Address
    content: bytes


class VisitorRequest(HttpRequest):
    """Templates tell it by `archived_at`."""

    def __init__(self, address: Address, match: ResolverMatch, origin: str, archived_at: datetime) -> None:
        super().__init__()
        self.method = "GET"
        self.path = self.path_info = address.path
        self.GET = QueryDict(urlencode(address.query))
        self.META = {"HTTP_HOST": urlsplit(origin).netloc, "QUERY_STRING": urlencode(address.query)}
        self.resolver_match = match
        self.user = AnonymousUser()
        self.session = {}  # type: ignore[assignment]
        self.origin = origin
        self.archived_at = archived_at


class Archive:
    def __init__(self, challenge: Challenge, origin: str) -> None:
        if challenge.visibility != Challenge.Visibility.PUBLIC:
            raise Denied(f"An archive holds what a visitor sees, and {challenge.title} is not public.")
        self.challenge = challenge
        self.origin = origin
        self.archived_at = timezone.now()
        self.names: dict[Address, str | None] = {Address("/"): FRONT_PAGE}  # None: it is not in the archive.
        self.unwritten: list[Fetched] = []

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each under the path that it has on the site, so that cited addresses work where the archive replaces it."""
        if overview := self._fetch(Address(self.challenge.get_absolute_url())):
            self.unwritten.append(replace(overview, name=FRONT_PAGE))
        yield from self._written()
        # An entry keeps its page after a better one has taken its place on the board.
        entries = recorded_entries(Viewer(AnonymousUser()), self.challenge)
        for entry_id in list(entries.order_by("id").values_list("id", flat=True)):
            self._name_of(Address(reverse("entry_record", args=[entry_id])))
            yield from self._written()

    def _written(self) -> Iterator[tuple[str, bytes]]:
        while self.unwritten:
            file = self.unwritten.pop()
            if file.name.endswith(".html"):
                yield file.name, rewrite(file.content.decode(), partial(self._relink, file)).encode()
            else:
                yield file.name, file.content

    def _relink(self, page: Fetched, link: str) -> str | None:
        try:
            target = urlsplit(urljoin(page.address.path, link))
        except ValueError:  # Users write links too.
            return None
        if link.startswith("#") or target.scheme:
            return link
        address = Address(unquote(target.path), tuple(sorted(dict(parse_qsl(target.query)).items())))
        name = None if target.netloc else self._name_of(address)
        if name is None:
            return None
        relative = quote(posixpath.relpath(f"/{name}", posixpath.dirname(f"/{page.name}")))
        return f"{relative}#{target.fragment}" if target.fragment else relative

    def _name_of(self, address: Address) -> str | None:
        """It fetches an address that is new, since only the answer says whether a visitor gets it."""
        if address not in self.names:
            file = _static_file(address) if address.path.startswith(settings.STATIC_URL) else self._fetch(address)
            self.names[address] = file.name if file else None
            if file:
                self.unwritten.append(file)
        return self.names[address]

    def _fetch(self, address: Address) -> Fetched | None:
        try:
            match = resolve(address.path)
        except Resolver404:
            return None
        keys = ROUTES.get(match.view_name)
        is_own = match.kwargs.get("challenge", self.challenge.slug) == self.challenge.slug
        if keys is None or not is_own or any(key not in keys for key, _ in address.query):
            return None
        usual_path = reverse(match.view_name, kwargs=match.kwargs)
        if usual_path != address.path:  # Such as a number with zeros in front.
            return None
        response = self._answer(address, match)
        if response is None or response.status_code != 200:
            return None
        name = _file_name(address, response["Content-Type"])
        return Fetched(name, address, response.content) if FILE_NAME.fullmatch(name) else None

    def _answer(self, address: Address, match: ResolverMatch) -> HttpResponse | None:
        view = match.func
        if match.namespace == "api":  # The organizer's own request has been counted.
            view = view.view_class.as_view(throttle_classes=[])  # type: ignore[attr-defined]
        request = VisitorRequest(address, match, self.origin, self.archived_at)
        try:
            with timezone.override(UTC):
                response = view(request, **match.kwargs)
        except Http404:
            return None
        return response if isinstance(response, HttpResponse) else None


def _static_file(address: Address) -> Fetched | None:
    name = address.path.removeprefix("/")
    if address.query or not FILE_NAME.fullmatch(name):
        return None
    found = finders.find(address.path.removeprefix(settings.STATIC_URL))
    return Fetched(name, address, Path(found).read_bytes()) if found and Path(found).is_file() else None


def _file_name(address: Address, content_type: str) -> str:
    folder, _, name = address.path.removeprefix("/").rpartition("/")
    if not name:
        query = dict(address.query)
        suffix = mimetypes.guess_extension(content_type.partition(";")[0])
        if "format" in query:
            suffix = f".{query.pop('format')}"
        stem = ".".join(f"{key}-{value}" for key, value in query.items()) or "index"
        name = f"{stem}{suffix}"
    return f"{folder}/{name}"
