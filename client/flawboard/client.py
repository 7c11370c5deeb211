"""The Python client: what a participant asks of a site, and what organizers ask besides."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from flawboard import transfers
from flawboard.connection import Json
from flawboard.errors import ApiError
from flawboard.participant import File, ParticipantClient, challenge_path, version_path
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused

FILE_ENDING = re.compile(r"(\.tar)?\.[A-Za-z0-9]{1,12}$")


class Client(ParticipantClient):
    """Without arguments it uses FLAWBOARD_URL and FLAWBOARD_TOKEN, or what `flawboard login` saved.

    Results are the API's JSON, as dicts. `call` reaches any route that has no method here.
    """

    def decision(self, slug: str, entries: Iterable[int] = (), *, phase: str | None = None) -> Json:
        """The decision report on these submissions, or on the top of the board. It is for organizers."""
        report: Json = self.call("GET", f"{self._track_path(slug)}decision/", phase=phase, entries=_joined(entries))
        return report

    def describe_line(self, slug: str, **line: object) -> Json:
        """Describe the production line that the track's decision report is for, with the keys of a line's file."""
        described: Json = self.call("PUT", f"{self._track_path(slug)}line/", **line)
        return described

    def download_decision(
        self, slug: str, file: File, entries: Iterable[int] = (), *, phase: str | None = None, format: str = "html"
    ) -> None:
        """Save that report as one page, or with the format `xlsx` as a workbook."""
        path = f"{self._track_path(slug)}decision/download/"
        query = {"phase": phase, "entries": _joined(entries), "format": format}
        Path(file).write_bytes(self.retrying(lambda: self.send("GET", path, params=query)).content)

    def download_results_pack(self, challenge: str, file: File) -> None:
        """For organizers: save the tables, figures, counts and settings for the challenge's paper, as a zip archive."""
        path = f"{challenge_path(challenge)}results-pack/"
        Path(file).write_bytes(self.retrying(lambda: self.send("GET", path)).content)

    def reproduce(self, submission: int, *, tolerance: float | None = None, progress: Progress = silent) -> Json:
        """For organizers: run an entry's attached model, and wait. Returns the entry, with that run under `run`."""
        path = f"submissions/{int(submission)}/"
        given = {} if tolerance is None else {"tolerance": tolerance}
        run = self.wait(self.call("POST", f"{path}reproduce/", **given)["id"], progress=progress)
        return {**self.call("GET", path), "run": run}

    def integrity(self, challenge: str, *, progress: Progress = silent) -> Json:
        """For organizers: wait for the entries to be compared, and get what deserves a look under `leads`."""
        path = f"{challenge_path(challenge)}integrity/"
        return self._poll(path, lambda state: state["pending"], lambda state: ("Comparing entries", 0, 0), progress)

    def materials(self, challenge: str, folder: File | None = None, *, progress: Progress = silent) -> list[Json]:
        """For organizers: what each team has delivered. A folder gets the newest files, as `team-7/report.pdf`."""
        asked = list(self.every(f"{challenge_path(challenge)}materials/"))
        if folder is not None:
            for request in asked:
                self._save_materials(request, Path(folder, f"team-{request['team_id']}"), progress)
        return asked

    def _save_materials(self, request: Json, folder: Path, progress: Progress) -> None:
        """A team chose its files' names, so only their endings are kept."""
        for item in request["items"]:
            for newest in item["deliveries"][:1]:
                ending = FILE_ENDING.search(newest["file_name"])
                target = folder / (item["item"] + (ending[0] if ending else ""))
                folder.mkdir(parents=True, exist_ok=True)
                transfers.download(self, newest["url"].removeprefix("/api/v1/"), {}, target, progress)

    def score_again(self, submission: int) -> Json:
        """For organizers: queue a failed submission again. It keeps the time at which it arrived."""
        queued: Json = self.call("POST", f"submissions/{int(submission)}/score-again/")
        return queued

    def score_failed_again(self, slug: str) -> list[int]:
        """The same for all of a track's failed submissions. Returns their ids."""
        return list(self.call("POST", f"{self._track_path(slug)}submissions/score-again/")["submissions"])

    def import_dataset(
        self,
        slug: str,
        source: File,
        *,
        labels: File | None = None,
        metadata: File | None = None,
        holds: str = "everything",
        publish: bool = False,
        progress: Progress = silent,
        **plan: object,
    ) -> Json:
        """Upload a folder or archive as a dataset's next version, and wait for its audit, which is under `audit`.

        `holds` is "labels" or "new-images" where the files build on the last version.
        """
        dataset = f"datasets/{quote(slug, safe='')}/"
        try:
            self.call("GET", dataset)
        except ApiError as error:
            if error.code != "not_found":
                raise
            if holds != "everything":
                raise Refused(
                    f"You have no dataset called {slug}, so there is no version to build on. "
                    "Check the name, or import the whole dataset first."
                ) from error
            self.call("POST", "datasets/", slug=slug)
        uploads = {}
        for name, path in {"upload": source, "labels_upload": labels, "metadata_upload": metadata}.items():
            if path is not None:
                with transfers.as_file(Path(path), progress) as packed:
                    uploads[name] = transfers.upload(self, packed, progress)
        number = self.call("POST", f"{dataset}versions/", **uploads, holds=holds, plan=plan)["number"]
        return self.imported(slug, number, publish=publish, progress=progress)

    def imported(self, slug: str, number: int, *, publish: bool = False, progress: Progress = silent) -> Json:
        """Wait for a version's import. A draft that its audit blocks is returned as it is."""
        path = version_path(slug, number)
        version = self._poll(path, lambda state: state["status"] == "importing", _job_stage, progress)
        if version["status"] == "failed":
            self.call("DELETE", path)
            raise Refused(version["message"])
        if publish and version["status"] == "ready":
            version = self.call("POST", f"{path}publish/")
        return version | {"audit": self.call("GET", f"{path}audit/")}

    def apply(self, configuration: str, *, dry_run: bool = False) -> Json:
        """Create or update a challenge from the text of its YAML file. A dry run only returns the `steps` to take."""
        answer: Json = self.call("POST", f"challenges/apply/{'preview/' if dry_run else ''}", yaml=configuration)
        return answer

    def export(self, challenge: str) -> str:
        return str(self.call("GET", f"{challenge_path(challenge)}configuration/"))

    def registrations(self, challenge: str) -> list[Json]:
        """For organizers: each with its `answers`, and its `email` if that is shared."""
        return list(self.every(f"{challenge_path(challenge)}registrations/"))

    def download_registrations(self, challenge: str, file: File) -> None:
        """The same as a CSV file."""
        path = f"{challenge_path(challenge)}registrations/export/"
        Path(file).write_bytes(self.retrying(lambda: self.send("GET", path)).content)

    def publish(self, slug: str, phase: str) -> Json:
        """Publish a phase's private board, which ends the phase."""
        published: Json = self.call("POST", f"{self._track_path(slug)}phases/{quote(phase, safe='')}/publish/")
        return published

    def keep_open(self, challenge: str, **quotas: int) -> list[Json]:
        """After a challenge's end, give each track a permanent phase, with that `daily_quota` and `total_quota`."""
        return list(self.call("POST", f"{challenge_path(challenge)}benchmark/open/", **quotas)["phases"])

    def close_benchmark(self, slug: str) -> Json:
        """Close a track's permanent phase for good. Its labels can then be released."""
        track = self.track(slug)
        for phase in track["phases"]:
            if phase["permanent"]:
                closed: Json = self.call("POST", f"{track['path']}phases/{phase['slug']}/close/")
                return closed
        raise Refused(f"{slug} has no permanent phase.")

    def archive(self, challenge: str, folder: File, *, progress: Progress = silent) -> Path:
        """Write what a visitor sees of a challenge into a new folder, as a static site. Returns its front page."""
        transfers.download_folder(self, f"{challenge_path(challenge)}archive/", Path(folder), progress)
        return Path(folder, "index.html")

    def entry_record(self, submission: int) -> Json:
        """The results of an entry that has stood on a board, the oldest first, each with its BibTeX and badge."""
        record: Json = self.call("GET", f"entries/{int(submission)}/")
        return record

    def rescored(self, slug: str, *, progress: Progress = silent) -> Json:
        """Wait for a track's rescoring. Its `state` is then idle, failed, or halted because of `losing_rank`."""
        path = f"{self._track_path(slug)}rescoring/"
        return self._poll(path, lambda state: state["state"] == "running", _job_stage, progress)

    def run_baseline(
        self,
        recipe: str,
        slug: str,
        settings: Mapping[str, object] | None = None,
        *,
        wait: bool = False,
        progress: Progress = silent,
        **options: object,
    ) -> list[Json]:
        """Start a run, or those of a study. `options` takes `study`, `seed`, `gpu` and `phase`.

        With `wait`, each run comes back with its scored submissions under `results`.
        """
        as_text = {name: str(value) for name, value in (settings or {}).items()}
        track = self._track_path(slug)
        runs: list[Json] = self.call("POST", f"{track}runs/", recipe=recipe, settings=as_text, **options)["runs"]
        if not wait:
            return runs
        challenge = challenge_path(slug)
        finished = []
        for run in runs:
            path = f"{challenge}tracks/{run['track']}/runs/{run['id']}/"
            state = self._poll(path, lambda state: state["pending"], _job_stage, progress)
            if state["status"] != "done":
                raise ApiError(state["message"] or "It was cancelled.", state["status"])
            finished.append(state | {"results": [self.wait(id, progress=progress) for id in state["submissions"]]})
        return finished


def _job_stage(state: Json) -> tuple[str, int, int]:
    job = state["job"] or {}
    return state.get("message") or job.get("stage") or "Waiting for a worker", job.get("done", 0), job.get("total", 0)


def _joined(ids: Iterable[int]) -> str | None:
    return ",".join(map(str, ids)) or None
