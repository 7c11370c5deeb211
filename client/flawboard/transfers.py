"""Large files up and down: resumable, and checked by their SHA-256."""

import hashlib
import json
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from flawboard.connection import Connection, Json
from flawboard.errors import ApiError
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused

CHUNK_BYTES = 16 << 20
WEIGHT_ENDINGS = (".data", "_data")  # What exporters add to an ONNX file's name.


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def as_file(path: Path, progress: Progress) -> Iterator[Path]:
    """The file itself, or a zip of a folder, or of an ONNX file with its weights.

    The same files always pack to the same bytes, so their upload resumes.
    """
    if not path.exists():
        raise Refused(f"{path} does not exist.")
    with _packed_folder(path, progress) if path.is_dir() else with_weights(path) as file:
        yield file


@contextmanager
def with_weights(path: Path) -> Iterator[Path]:
    """An ONNX file whose weights lie beside it, as anomalib's do, is zipped with them. Anything else stays as it is."""
    beside = [Path(f"{path}{ending}") for ending in WEIGHT_ENDINGS if path.suffix.lower() == ".onnx"]
    weights = [file for file in beside if file.is_file()]
    if not weights:
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        packed = Path(scratch, f"{path.stem}.zip")
        with zipfile.ZipFile(packed, "w") as archive:
            for file in (path, *weights):
                undated = zipfile.ZipInfo(file.name)
                with file.open("rb") as source, archive.open(undated, "w", force_zip64=True) as member:
                    shutil.copyfileobj(source, member)
        yield packed


@contextmanager
def _packed_folder(path: Path, progress: Progress) -> Iterator[Path]:
    from flawboard_eval.io.tree import open_tree

    with tempfile.TemporaryDirectory() as scratch, open_tree(path) as entries:
        packed = Path(scratch, f"{path.resolve().name}.zip")
        with zipfile.ZipFile(packed, "w") as archive:
            for done, entry in enumerate(entries):
                progress("Packing", done, len(entries))
                text = entry.suffix in (".json", ".txt", ".csv", ".xml")
                archive.writestr(
                    zipfile.ZipInfo(entry.path), entry.read(), zipfile.ZIP_DEFLATED if text else zipfile.ZIP_STORED, 1
                )
        yield packed


def upload(site: Connection, path: Path, progress: Progress = silent, track: str = "") -> str:
    """Returns the finished upload's id. Called again after a cut, it sends only what is missing.

    With a `challenge/track`, a file that is too large for it is refused before any of it is sent.
    """
    size = path.stat().st_size
    if not size:
        raise Refused(f"{path.name} is empty.")
    progress("Checksumming", 0, 0)
    about = {"name": path.name, "size": size, "sha256": _sha256(path), "track": track}
    announce = partial(site.send, "POST", "uploads/", json=about)
    state = site.retrying(announce).json()
    with path.open("rb") as file:
        while not state["finished"]:
            progress(
                "Uploading" if state["received"] < size else "The site is storing the file", state["received"], size
            )
            file.seek(state["received"])
            chunk = file.read(CHUNK_BYTES)
            query = {"offset": state["received"], "sha256": hashlib.sha256(chunk).hexdigest()}
            state = site.retrying(
                partial(site.send, "PUT", f"uploads/{state['id']}/", params=query, content=chunk)
            ).json()
    return str(state["id"])


def download(site: Connection, path: str, query: Json, target: Path, progress: Progress = silent) -> None:
    """Fetch into `target`, going on from whatever a cut attempt left there."""

    def attempt() -> str | None:
        have = target.stat().st_size if target.exists() else 0
        start = max(0, have - 1)  # At least one byte, so that a complete file gets an answer too.
        with site.stream(path, params=query, headers={"Range": f"bytes={start}-"} if start else {}) as response:
            if response.status_code == 416:
                return ""
            if site.checked(response).status_code == 202:
                return None
            start = start if response.status_code == 206 else 0
            total = start + int(response.headers.get("Content-Length", 0))
            with target.open("ab") as file:
                file.truncate(start)
                file.seek(start)
                for block in response.iter_bytes(1 << 20):
                    file.write(block)
                    progress("Downloading", file.tell(), total)
            site_response = (response.history or [response])[0]  # The site may have sent us on to its bucket.
            return str(site_response.headers.get("ETag", "")).removeprefix("W/").strip('"')

    for _ in range(2):  # What was there may have been the start of another version.
        while (expected := site.retrying(attempt)) is None:
            progress("The site is making the archive", 0, 0)
            time.sleep(1)
        if expected and _sha256(target) == expected:
            return
        target.unlink()
    raise ApiError("The download does not match its checksum.", "download_damaged")


def download_folder(site: Connection, path: str, folder: Path, progress: Progress = silent) -> None:
    """Unpack a zip that the site writes as it sends it. The folder gets its name only once it is whole."""
    if folder.exists():
        raise Refused(f"{folder} exists already. Name a new folder, so that nothing old is left among the files.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".download-") as scratch:
        packed, unpacked = Path(scratch, "packed.zip"), Path(scratch, "unpacked")

        def attempt() -> None:
            with site.stream(path, params={}, headers={}) as response, packed.open("wb") as file:
                for block in site.checked(response).iter_bytes():
                    file.write(block)
                    progress("Downloading", file.tell(), 0)

        site.retrying(attempt)
        try:
            with zipfile.ZipFile(packed) as files:
                files.extractall(unpacked)
        except zipfile.BadZipFile:
            raise ApiError("The download was cut short. Try again.", "download_damaged") from None
        unpacked.rename(folder)


def unpack(archive: Path, record: Path) -> None:
    """Into the record's folder. What the last such download wrote and this one lacks goes, unless it was edited."""
    folder = record.parent.resolve()
    with zipfile.ZipFile(archive) as files:
        written = {
            Path(files.extract(member, folder)).relative_to(folder).as_posix(): member.CRC
            for member in files.infolist()
        }
    for name, checksum in (json.loads(record.read_bytes()) if record.exists() else {}).items():
        stale = folder / name
        if name not in written and stale.is_file() and zlib.crc32(stale.read_bytes()) == checksum:
            stale.unlink()
    record.write_text(json.dumps(written))
