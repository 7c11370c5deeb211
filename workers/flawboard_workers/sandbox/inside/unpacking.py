"""An entry's file as a folder. This is the first code to look inside the file, and it runs in the sandbox."""

import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from .contract import EntryError

MOST_FILES = 100_000
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError)
OTHER_WEIGHTS = (".pt", ".pth", ".ckpt", ".pkl", ".h5", ".keras", ".safetensors", ".engine", ".tflite")


def unpack(entry: Path, name: str, folder: Path) -> Path:
    """The folder that holds the model's files, without any that only wrap them."""
    if entry.is_dir():
        return _unwrapped(entry)
    if name.lower().endswith(OTHER_WEIGHTS):
        raise EntryError(f"{name} holds only weights. Export the model as ONNX, or zip them with a model.py.")
    with entry.open("rb") as file:
        head = file.read(512)
    if head.startswith((b"7z\xbc\xaf", b"Rar!")):
        raise EntryError(f"{name} is a 7z or RAR archive. Pack it as a zip.")
    folder.mkdir()
    try:
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            _unzip(entry, name, folder)
        elif head.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or head[257:262] == b"ustar":
            _untar(entry, name, folder)
        elif name.lower().endswith(".py"):
            shutil.copyfile(entry, folder / "model.py")
        else:
            shutil.copyfile(entry, folder / "model.onnx")
    except DAMAGE as error:
        raise EntryError(
            f"{name} cannot be unpacked ({error}). It may be damaged or encrypted; zip it again."
        ) from None
    return _unwrapped(folder)


def _unzip(entry: Path, name: str, folder: Path) -> None:
    with zipfile.ZipFile(entry) as archive:
        members = archive.infolist()
        _require_room(len(members), sum(member.file_size for member in members), name, folder)
        for member in members:
            member.filename = member.filename.replace("\\", "/")
            if not _is_junk(member.filename):
                archive.extract(member, folder)


def _untar(entry: Path, name: str, folder: Path) -> None:
    with tarfile.open(entry) as archive:
        for count, member in enumerate(archive, 1):
            _require_room(count, member.size, name, folder)
            if not _is_junk(member.name):
                archive.extract(member, folder, filter="data")


def _require_room(files: int, size: int, name: str, folder: Path) -> None:
    room = shutil.disk_usage(folder)
    if size > room.free:
        raise EntryError(f"{name} unpacks to more than the {room.total >> 20:,} MiB of the scratch folder.")
    if files > MOST_FILES:
        raise EntryError(f"{name} holds more than {MOST_FILES:,} files, which is the limit.")


def _is_junk(path: str) -> bool:
    return any(step == "__MACOSX" or step.startswith("._") for step in PurePosixPath(path).parts)


def _unwrapped(folder: Path) -> Path:
    while True:
        names = ("thumbs.db", "desktop.ini")
        held = [path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in names]
        if len(held) != 1 or not held[0].is_dir() or held[0].is_symlink():
            return folder
        folder = held[0]
