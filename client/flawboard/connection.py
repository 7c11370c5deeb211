"""HTTP to one site: errors as exceptions, and retries where repeating a request is safe."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import httpx

from flawboard import credentials, installation
from flawboard.errors import ApiError, QuotaSpent, Unreachable
from flawboard_eval import __version__, versions

type Json = dict[str, Any]  # An object that the API answered with. Its schema is at /api/v1/schema/.
type Query = Mapping[str, str | int | float | bool | None]

TRANSIENT_STATUSES = (502, 503, 504)
TRANSIENT_CODES = ("throttled", "chunk_damaged")
PATIENCE = 60.0  # Seconds of failures after which a site that has answered before is given up.


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = PATIENCE) -> None:
        self.url, token = credentials.resolve(url, token)
        self.patience = patience
        self._has_answered = False
        self._has_compared_versions = False
        if token and not (token.isascii() and token.strip().isprintable()):
            raise ApiError("That is not an API token. Make one on your account page.", "authentication_failed")
        authorization = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1/",
                headers={"User-Agent": f"{versions.CLIENT_PRODUCT}{__version__}", **authorization},
                timeout=httpx.Timeout(600, connect=10),
            )
        except httpx.InvalidURL as error:
            raise Unreachable(f"{self.url} is not an address: {error}") from error

    def drop_token(self) -> None:
        """Go on as a visitor."""
        self._http.headers.pop("Authorization", None)

    def close(self) -> None:
        self._http.close()

    def retrying[Result](self, attempt: Callable[[], Result], safe: bool = True) -> Result:
        """Without `safe`, it is tried again only when the site certainly did not act on it."""
        pause = 0.1
        deadline = None
        while True:
            try:
                return attempt()
            except (httpx.TransportError, ApiError) as error:
                answer = error if isinstance(error, ApiError) else None
                if answer and not (answer.status in TRANSIENT_STATUSES or answer.code in TRANSIENT_CODES):
                    raise
                # A wrong address should fail at once, and a restart should be waited out.
                patience = self.patience if self._has_answered or answer else min(1, self.patience)
                deadline = deadline or time.monotonic() + patience
                throttled = answer is not None and answer.code == "throttled"
                may_repeat = safe or throttled or isinstance(error, httpx.ConnectError)
                if not may_repeat or time.monotonic() > deadline:
                    raise error if throttled else Unreachable(f"{self.url} does not answer: {error}") from None
                time.sleep((answer and answer.retry_after) or pause)
                pause = min(2 * pause, 3)

    def checked(self, response: httpx.Response) -> httpx.Response:
        self._has_answered = True
        if not self._has_compared_versions:
            self._compare_versions(response)
        if response.is_success:
            return response
        response.read()
        try:
            error = response.json()["error"]
            code = error["code"]
            message = error["message"]
        except ValueError, KeyError, TypeError:
            code = "unexpected"
            message = f"{self.url} answered {response.status_code} {response.reason_phrase}. Is it a Flawboard site?"
        wait = response.headers.get("Retry-After", "")
        kind = QuotaSpent if code == "quota_spent" else ApiError
        raise kind(message, code, response.status_code, float(wait) if wait.isdecimal() else None)

    def _compare_versions(self, response: httpx.Response) -> None:
        site = response.headers.get(versions.SITE_HEADER, "")
        if versions.VERSION.fullmatch(site):
            where = "" if installation.IS_LIGHT else ", in an environment without this full install,"
            cure = f"Install the site's own client{where} with: pip install {self.url}/{versions.wheel_path(site)}"
        elif response.is_success and response.headers.get("Content-Type") == "application/json":
            site = "0.1"  # The only release that does not say.
            cure = "Ask the site's administrator to upgrade it."
        else:
            return  # A proxy or a bucket has answered.
        self._has_compared_versions = True
        if not versions.fit(__version__, site):
            logging.getLogger("flawboard").warning("%s %s", versions.misfit_warning(__version__, site), cure)

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """One attempt."""
        options["params"] = {name: value for name, value in options.get("params", {}).items() if value is not None}
        return self.checked(self._http.request(method, path, **options))

    def stream(self, path: str, params: Query, headers: Mapping[str, str]) -> AbstractContextManager[httpx.Response]:
        return self._http.stream("GET", path, params=params, headers=headers, follow_redirects=True)

    def call(self, method: str, path: str, **values: object) -> Any:
        """Any route of the API, such as `call("POST", "submissions/7/verify/", verified=True)`."""
        method = method.upper()
        path = re.sub(r"^/*([^?]*?)/*(?=\?|$)", r"\1/", path, count=1)
        options = {"params": values} if method == "GET" else {"json": values}
        response = self.retrying(lambda: self.send(method, path, **options), safe=method in ("GET", "PUT", "PATCH"))
        if response.status_code == 204:
            return None
        media_type = response.headers.get("Content-Type", "")
        if "json" in media_type:
            return response.json()
        return response.text if media_type.startswith(("text/", "application/yaml")) else response.content

    def every(self, path: str, **query: object) -> Iterator[Json]:
        """The items of all the pages of a list."""
        number = 1
        while True:
            page = self.call("GET", path, page=number, page_size=500, **query)
            yield from page["results"]
            if not page.get("next") and number >= page.get("pages", 0):
                return
            number += 1
