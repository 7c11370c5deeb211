"""One request to a receiver. It ends by a deadline, follows no redirect, and never reads the answer's body."""

import asyncio
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx

from flawboard_eval.refusals import brief

DEADLINE_SECONDS = 15.0
HEADERS = {"Content-Type": "application/json", "User-Agent": "Flawboard-Webhooks"}


@dataclass(frozen=True)
class Outcome:
    seconds: float
    status_code: int | None  # None: no answer came.
    problem: str  # Empty: it succeeded.


def post(url: str, headers: Mapping[str, str], body: bytes) -> Outcome:
    began = time.monotonic()
    status_code = None
    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's own may be running an event loop.
            status_code = thread.submit(asyncio.run, _status_of_post(url, headers, body)).result()
        problem = _problem_with(status_code)
    except TimeoutError:
        problem = f"No answer came within {DEADLINE_SECONDS:g} seconds."
    except httpx.HTTPError as error:
        problem = f"The request failed: {brief(str(error) or type(error).__name__, 200)}"
    return Outcome(time.monotonic() - began, status_code, problem)


async def _status_of_post(url: str, headers: Mapping[str, str], body: bytes) -> int:
    """httpx's own timeouts are for each read, so a receiver that answers byte by byte would outlast them."""
    async with (
        httpx.AsyncClient(headers=HEADERS, timeout=None, follow_redirects=False) as client,
        asyncio.timeout(DEADLINE_SECONDS),
        client.stream("POST", url, headers=headers, content=body) as response,
    ):
        return response.status_code


def _problem_with(status_code: int) -> str:
    if httpx.codes.is_success(status_code):
        return ""
    if httpx.codes.is_redirect(status_code):
        return f"It answered {status_code}, a redirect, which is not followed. Give the final address."
    return f"It answered {status_code} {httpx.codes.get_reason_phrase(status_code)}".rstrip() + "."
