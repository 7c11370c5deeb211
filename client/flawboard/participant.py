"""What a participant asks of a site. `slug` is `challenge/track`, or the challenge alone where that is clear."""

import json
import os
import time
import uuid
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self
from urllib.parse import quote

from flawboard import download_folders, transfers
from flawboard.connection import Connection, Json
from flawboard.errors import ApiError, Unreachable
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused

File = str | os.PathLike[str]
Show = Callable[[str], None]  # Takes text that a person should read.
RESUMABLE_FROM = 128 << 20
HIDDEN_IMAGE_REFUSALS = ("not_open_yet", "not_registered", "not_authenticated")


def _show_nothing(text: str) -> None:
    pass


def version_path(dataset: str, number: int) -> str:
    return f"datasets/{quote(dataset, safe='')}/versions/{int(number)}/"


def challenge_path(slug: str) -> str:
    return f"challenges/{quote(slug.partition('/')[0], safe='')}/"


def _question_in_words(question: Json) -> str:
    need = "required" if question["required"] else "optional"
    choices = f"; one of: {', '.join(question['choices'])}" if question["choices"] else ""
    return f"  {question['slug']}: {question['label']} ({need}{choices})"


class ParticipantClient(Connection):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def challenges(self) -> list[Json]:
        return list(self.every("challenges/"))

    def track(self, slug: str) -> Json:
        """The track with its phases and the quota left, and under `path` its place in the API."""
        challenge, _, wanted = slug.partition("/")
        tracks = {track["slug"]: track for track in self.call("GET", challenge_path(slug))["tracks"]}
        name = wanted or (next(iter(tracks)) if len(tracks) == 1 else challenge)
        if name not in tracks:
            choices = ", ".join(f"{challenge}/{known}" for known in tracks) or "none yet"
            raise ApiError(f"Name one of the tracks: {choices}.", "not_found", 404)
        return {**tracks[name], "path": f"{challenge_path(slug)}tracks/{name}/"}

    def _full_slug(self, slug: str) -> str:
        challenge, _, track = slug.partition("/")
        return f"{challenge}/{track or self.track(slug)['slug']}"

    def _track_path(self, slug: str) -> str:
        track = self._full_slug(slug).partition("/")[2]
        return f"{challenge_path(slug)}tracks/{quote(track, safe='')}/"

    def join(
        self,
        challenge: str,
        *,
        accept_rules: bool = False,
        invitation: str | None = None,
        team: str | None = None,
        answers: dict[str, str] | None = None,
        share_contact: bool | None = None,
        show: Show = _show_nothing,
    ) -> Json:
        """`invitation` is the challenge's code and `team` a team's, as their links end.

        `show` is given the rules and the organizers' questions. `answers` go by those questions' slugs, and
        `share_contact` lets the organizers see your mail address. What is left out stays as it was.
        """
        if team:  # A team's code also admits to the challenge.
            about_path = join_path = f"{challenge_path(challenge)}team/join/{quote(team, safe='')}/"
        elif invitation:
            about_path = join_path = f"invitations/{quote(invitation, safe='')}/"
        else:
            about_path = challenge_path(challenge)
            join_path = f"{about_path}join/"
        about = self.call("GET", about_path)
        if about["rules"]:
            show(f"The rules of {about['title']}:\n\n{about['rules']}\n")
        if questions := about["registration_questions"]:
            show("\n".join(["The organizers ask, and can export your answers:", *map(_question_in_words, questions)]))
        shared = {} if share_contact is None else {"share_contact": share_contact}
        answer = self.call(
            "POST", join_path, accept_rules=accept_rules, digest=about["rules_digest"], answers=answers or {}, **shared
        )
        registration: Json = answer["registration"] if team else answer
        return registration

    def name_team(self, challenge: str, name: str) -> Json:
        team: Json = self.call("PUT", f"{challenge_path(challenge)}team/", name=name)
        return team

    def download(
        self,
        slug: str,
        folder: File,
        *,
        splits: list[str] | None = None,
        layout: str | None = None,
        accept_terms: bool = False,
        progress: Progress = silent,
        show: Show = _show_nothing,
    ) -> list[str]:
        """Unpack the track's splits into `folder`, with a sample entry and how the track scores. Returns their names.

        Hidden images are for participants, so this joins the challenge wherever submitting would. A hidden split on
        which no phase has opened is left out, unless `splits` names it. `show` is told that, and is given the terms.
        """
        from flawboard_eval.scoring.saved_track import SavedTrack  # The other commands start sooner without it.

        track = self.track(slug)
        target = Path(folder)
        withheld = self._withheld_by_split(track["dataset"], track["version"], splits)
        available = list(withheld)
        download_folders.require_unmixed(target, track["dataset"], available, track["one_class"])
        self._review_terms(track["dataset"], accept_terms, show)
        target.mkdir(parents=True, exist_ok=True)
        required = splits or [phase["split"] for phase in track["phases"] if phase["state"] != "upcoming"]
        downloaded = []
        for split in splits or available:
            good_only = track["one_class"] and split == "train"
            fetch = partial(
                self._download_split, track["dataset"], track["version"], split, layout, good_only, target, progress
            )
            try:
                fetch()
            except ApiError as error:
                if error.code == "withheld" and not splits:
                    show(str(error))
                    continue
                if split not in required and error.code in HIDDEN_IMAGE_REFUSALS:
                    show(f"`{split}` is left out, since no phase of this track has opened on it.")
                    continue
                if error.code != "not_registered":
                    raise
                self.join(slug, show=show)
                fetch()
            downloaded.append(split)
        scoring = {key: track[key] for key in ("task", "options", "metric", "dataset", "version")}
        kept_back = [split for split in available if withheld[split]]
        SavedTrack(slug=f"{slug.partition('/')[0]}/{track['slug']}", withheld=kept_back, **scoring).save(target)
        if track["has_starter"]:
            self._save_attachment(f"{track['path']}starter/", target)
        if track["phases"] and track["has_sample"]:
            try:
                self._save_attachment(f"{track['path']}sample/", target)
            except ApiError as error:
                if error.code != "withheld":
                    raise
        return downloaded

    def _save_attachment(self, path: str, folder: Path) -> None:
        answer = self.retrying(lambda: self.send("GET", path))
        file_name = answer.headers["Content-Disposition"].rpartition("=")[2].strip('"')
        (folder / Path(file_name).name).write_bytes(answer.content)

    def _review_terms(self, slug: str, accept: bool, show: Show) -> None:
        """What is accepted is the very text that is shown."""
        dataset = self.call("GET", f"datasets/{slug}/")
        if dataset["terms"] and (accept or not dataset["terms_accepted"]):
            show(f"The terms of {dataset['title']}:\n\n{dataset['terms']}\n")
            if accept:
                self.call("POST", f"datasets/{slug}/accept-terms/", digest=dataset["terms_digest"])

    def download_version(
        self,
        dataset: str,
        number: int,
        folder: File,
        *,
        splits: list[str] | None = None,
        layout: str | None = None,
        accept_terms: bool = False,
        progress: Progress = silent,
        show: Show = _show_nothing,
    ) -> list[str]:
        """Unpack any published version of a dataset into `folder`, without hidden labels. Returns the splits' names."""
        available = list(self._withheld_by_split(dataset, number, splits))
        download_folders.require_unmixed(Path(folder), dataset, available, good_only=False)
        self._review_terms(dataset, accept_terms, show)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for split in splits or available:
            self._download_split(dataset, number, split, layout, False, Path(folder), progress)
        return splits or available

    def _withheld_by_split(self, dataset: str, number: int, wanted: list[str] | None) -> dict[str, bool]:
        """For each of a version's splits, which must include the wanted ones."""
        version = self.call("GET", version_path(dataset, number))
        available = {split["name"]: split["withheld"] for split in version["splits"]}
        if unknown := set(wanted or ()) - set(available):
            raise Refused(
                f"There is no split called {', '.join(sorted(unknown))}. The splits are: {', '.join(available)}."
            )
        return available

    def _download_split(
        self,
        dataset: str,
        number: int,
        split: str,
        layout: str | None,
        good_only: bool,
        target: Path,
        progress: Progress,
    ) -> None:
        query = {"layout": layout or "", "good_only": good_only}
        archive = target / f".{quote(split, safe='')}.zip.part"
        path = f"{version_path(dataset, number)}splits/{split}/download/"
        transfers.download(self, path, query, archive, partial(_prefixed, progress, split))
        transfers.unpack(archive, download_folders.record_in(target, dataset, split, layout, good_only))
        archive.unlink()

    def submit(
        self,
        slug: str,
        file: File,
        *,
        wait: bool = False,
        check: bool = False,
        practice: str | None = None,
        unranked: bool = False,
        key: str | None = None,
        progress: Progress = silent,
        **about: object,
    ) -> Json:
        """Submit a file or folder. However often the request is retried, it counts once.

        `check` only validates it, and `practice` scores it on that labelled split; both are free. `about` takes
        `phase`, `method`, `paper_url`, `code_url`, `outside_data`, `trained_on`, `parameters`, `milliseconds`,
        `threshold` and `settings`, and from organizers `team`. With `unranked`, an organizer has it scored without
        entering a board.
        """
        if unranked and (check or practice):
            raise Refused("An unranked run is neither a check nor a practice run. Ask for one of them.")
        track = self._full_slug(slug)
        path = f"{self._track_path(track)}submissions/"
        purpose = "check" if check else "practice" if practice else "unranked" if unranked else "entry"
        given = {"purpose": purpose, "split": practice, "idempotency_key": key or uuid.uuid4().hex, **about}
        values = {
            name: json.dumps(value) if isinstance(value, dict) else str(value)
            for name, value in given.items()
            if value is not None
        }
        with transfers.as_file(Path(file), progress) as packed:
            if packed.stat().st_size >= RESUMABLE_FROM:
                values["upload"] = transfers.upload(self, packed, progress, track)
                answer = self.retrying(lambda: self.send("POST", path, data=values))
            else:
                progress("Uploading", 0, 0)
                content = packed.read_bytes()
                answer = self.retrying(
                    lambda: self.send("POST", path, data=values, files={"file": (packed.name, content)})
                )
        submission: Json = answer.json()
        return self.wait(submission["id"], progress=progress) if wait else submission

    def wait(self, submission: int, *, timeout: float | None = None, progress: Progress = silent) -> Json:
        """Wait for a submission's result. A file that the scorer refuses raises `Refused`."""

        def stage(state: Json) -> tuple[str, int, int]:
            return state["progress"].rstrip(".…"), 0, 0

        try:
            state = self._poll(
                f"submissions/{int(submission)}/", lambda state: state["pending"], stage, progress, timeout
            )
        except Unreachable as error:
            error.submission = submission
            raise
        if state["status"] == "refused":
            raise Refused(state["message"])
        if state["status"] in ("failed", "cancelled", "crashed"):
            raise ApiError(state["message"] or "It was cancelled.", state["status"])
        return state

    def model_runs(self, submission: int) -> list[Json]:
        """A model's runs, with their logs and timings. Those on hidden images are for organizers only."""
        return list(self.every(f"submissions/{int(submission)}/model-runs/"))

    def attach_model(self, submission: int, file: File, *, progress: Progress = silent) -> Json:
        """Attach the model that made an entry's predictions, so that an organizer can reproduce it."""
        with transfers.as_file(Path(file), progress) as packed:
            upload = transfers.upload(self, packed, progress)
        entry: Json = self.call("POST", f"submissions/{int(submission)}/model/", upload=upload)
        return entry

    def deliver(self, challenge: str, item: str, file: File, *, progress: Progress = silent) -> Json:
        """Hand in the `report`, `code` or `model` that the organizers have asked your team for."""
        request = self.call("GET", f"{challenge_path(challenge)}team/materials/")
        path = f"{challenge_path(challenge)}teams/{request['team_id']}/materials/"
        asked = [status["item"] for status in request["items"] if status["asked"]]
        if item.lower() not in asked:  # Before a large file is sent in vain.
            raise Refused(f"The organizers have asked only for these: {', '.join(asked)}.")
        with transfers.as_file(Path(file), progress) as packed:
            upload = transfers.upload(self, packed, progress)
        delivered: Json = self.call("POST", f"{path}deliveries/", item=item, upload=upload)
        return delivered

    def _poll(
        self,
        path: str,
        pending: Callable[[Json], bool],
        stage: Callable[[Json], tuple[str, int, int]],
        progress: Progress,
        timeout: float | None = None,
    ) -> Json:
        began = time.monotonic()
        while pending(state := self.call("GET", path)):
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"{path} is still pending after {timeout:g} seconds.")
            progress(*stage(state))
            time.sleep(min(2, 0.04 + (time.monotonic() - began) / 20))
        return dict(state)

    def submissions(self, slug: str, latest: int | None = None, **query: object) -> list[Json]:
        """The newest first: all of them, or the `latest` so many."""
        return list(islice(self.every(f"{self._track_path(slug)}submissions/", **query), latest))

    def slices(self, submission: int, part: str = "public") -> Json:
        """Its figures by column and value, as `flawboard score --by` gives them, where its labels are open to you."""
        slices: Json = self.call("GET", f"submissions/{submission}/report/", part=part)["slices"]
        return slices

    def choose_final(self, submission: int, final: bool = True) -> Json:
        chosen: Json = self.call("POST", f"submissions/{int(submission)}/final/", final=final)
        return chosen

    def board(self, slug: str, **query: object) -> Json:
        """One page of the board, with what is said about the board as a whole."""
        board: Json = self.call("GET", f"{self._track_path(slug)}leaderboard/", **query)
        return board

    def leaderboard(self, slug: str, **query: object) -> list[Json]:
        """Every row. `query` takes `phase`, `part`, `subset`, `sort`, `q` and `as_of`."""
        return list(self.every(f"{self._track_path(slug)}leaderboard/", **query))

    def overall(self, challenge: str, **query: object) -> list[Json]:
        """Every row of a challenge's overall board. `query` takes `part` and `q`."""
        return list(self.every(f"{challenge_path(challenge)}overall/", **query))


def _prefixed(progress: Progress, prefix: str, stage: str, done: int, total: int) -> None:
    progress(f"{prefix}: {stage}", done, total)
