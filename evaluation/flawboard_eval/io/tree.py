"""A file, folder or archive as one flat list of entries. Nothing is extracted by its own path."""

import bz2
import gzip
import lzma
import mmap
import os
import re
import stat
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedIOBase
from itertools import takewhile
from pathlib import Path
from typing import IO

from flawboard_eval import limits
from flawboard_eval.io.text import NAME_ENCODINGS, code_page, decode
from flawboard_eval.refusals import Refused, brief, is_disk_fault

type Buffer = bytes | mmap.mmap

JUNK = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
UTF_8_FLAG = 0x800  # Of a zip's member.
UNDECODED = re.compile("[\udc80-\udcff]")
COMPRESSORS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
}
# RuntimeError is how zipfile reports a password or an unknown compression method.
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
)


@dataclass(frozen=True)
class Entry:
    """One file. `read` and `text` may be called from any thread while its tree is open."""

    path: str  # Relative, with forward slashes.
    size: int
    load: Callable[[], bytes] = field(repr=False, compare=False)
    descriptor: int | None = field(default=None, repr=False, compare=False)  # If it is an open file, whole.
    location: str | None = field(default=None, repr=False, compare=False)  # If it lies in a folder.

    @classmethod
    def of(cls, path: str, content: bytes) -> Entry:
        return cls(path, len(content), lambda: content)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(self.path.split("/")[:-1])

    @property
    def suffix(self) -> str:
        _, dot, ending = self.name.rpartition(".")
        return f".{ending.lower()}" if dot else ""

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    def __str__(self) -> str:
        return brief(self.path, 200)

    def read(self, most: int = limits.FILE_BYTES) -> bytes:
        if self.size > most:
            raise Refused(f"{self}: {self.size:,} bytes is past the limit of {most:,} for one such file.")
        with _readable(str(self)):
            return self.load()

    def view(self) -> Buffer:
        """As `read`, but without the copy where that can be spared."""
        if self.descriptor is None or not 0 < self.size <= limits.FILE_BYTES:
            return self.read()
        return mmap.mmap(self.descriptor, self.size, access=mmap.ACCESS_READ)

    def beginning(self, length: int = 1 << 16) -> str:
        """The ASCII among its first bytes, which tells a format whatever the encoding. UTF-16 has zeros between."""
        return self.read()[:length].replace(b"\0", b"").decode("ascii", "replace")

    def is_blank(self) -> bool:
        """Whether it holds nothing but white space and a byte-order mark, as an editor saves an empty file."""
        return self.size < 64 and not self.read().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")

    def text(self, most: int = limits.FILE_BYTES) -> str:
        return decode(self.read(most), self)


@contextmanager
def open_tree(path: Path, name: str | None = None) -> Iterator[list[Entry]]:
    """The files at `path`, sorted. `name` stands for the path's own name, which a stored upload has lost."""
    name = name or path.name
    if not path.exists():
        raise Refused(f"{brief(path, 300)} does not exist.")
    with ExitStack() as cleanup:
        with _readable(brief(name)):
            entries = _within_limits(_folder(path) if path.is_dir() else _file(path, name, cleanup), name)
        entries = _tidied(_with_decoded_names(entries, name), name)
        yield sorted(entries, key=lambda entry: entry.path)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except DAMAGE as error:
        if is_disk_fault(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("<")[0]
        raise Refused(
            f"{name} cannot be read ({brief(cause)}). It may be damaged, cut short or encrypted; make it again."
        ) from error


def _within_limits(found: Iterator[Entry], name: str) -> list[Entry]:
    entries = []
    total = 0
    for entry in found:
        entries.append(entry)
        total += entry.size
        if len(entries) > limits.ENTRIES:
            raise Refused(f"{brief(name)} holds more than {limits.ENTRIES:,} files, which is the limit.")
        _require_unpacked_size(total, name)
    return entries


def _with_decoded_names(entries: list[Entry], name: str) -> list[Entry]:
    """Windows packs names in its own code page. They are judged together, since one alone says too little."""
    undecoded = {
        entry.path: entry.path.encode(errors="surrogateescape")
        for entry in entries
        if not entry.path.isascii() and UNDECODED.search(entry.path)
    }
    if not undecoded:
        return entries
    encoding = code_page(b"\n".join(undecoded.values()), NAME_ENCODINGS)
    if encoding is not None:
        paths = {path: raw.decode(encoding) for path, raw in undecoded.items()}
    elif _names_a_kind(entries):
        raise Refused(
            f"{brief(name)} has folder names that are not UTF-8, and their encoding cannot be told for certain. "
            "Give them names of English letters, or pack them with UTF-8 names: in 7-Zip, add the parameter cu=on."
        )
    else:  # Escapes such as %BB%AE cannot pass for a name, and files that belong together still match.
        paths = {path: UNDECODED.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:X}", path) for path in undecoded}
    return [replace(entry, path=paths.get(entry.path, entry.path)) for entry in entries]


def _names_a_kind(entries: list[Entry]) -> bool:
    """Whether an undecoded folder is one of several, such as a class, and not just a wrapper around everything."""
    folders = {entry.folders for entry in entries if not entry.path.endswith("/")}
    levels = zip(*folders, strict=False)
    wrappers = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return any(UNDECODED.search(step) for steps in folders for step in steps[wrappers:])


def _tidied(found: list[Entry], name: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for entry in found:
        parts = [part for part in entry.path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if not parts or entry.path.endswith(("/", "\\")) or any(map(_is_junk, parts)):
            continue
        path = unicodedata.normalize("NFC", "/".join(parts))  # macOS spells é as two characters.
        if path in entries:
            raise Refused(f"{brief(name)} holds {brief(path)} twice. Make the archive afresh instead of adding to it.")
        entries[path] = entry if path == entry.path else replace(entry, path=path)
    return list(entries.values())


def _require_unpacked_size(size: int, name: str) -> None:
    if size > limits.UNPACKED_BYTES:
        raise Refused(f"{brief(name)} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit.")


def _is_junk(part: str) -> bool:
    return part.startswith(".") or part.lower() in JUNK


def _folder(root: Path | str, prefix: str = "", above: tuple[int, ...] = ()) -> Iterator[Entry]:
    for found in list(os.scandir(root)):
        if _is_junk(found.name) or not (found.is_dir() or found.is_file()):
            continue
        status = found.stat()
        if stat.S_ISREG(status.st_mode):
            yield Entry(prefix + found.name, status.st_size, partial(_read_file, found.path), location=found.path)
        elif status.st_ino not in above:  # Linked folders are followed, but not in circles.
            yield from _folder(found.path, f"{prefix}{found.name}/", (*above, status.st_ino))


def _read_file(path: Path | str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib's parsing shows with thousands of small files.
        return file.readall()


def _file(path: Path, name: str, cleanup: ExitStack) -> Iterator[Entry]:
    file: IO[bytes] = cleanup.enter_context(path.open("rb"))
    head = file.read(512)
    if head.startswith((b"7z\xbc\xaf", b"Rar!")):
        raise Refused(f"{brief(name)} is a 7z or RAR archive. Pack it as zip or tar.gz.")
    for magic, opener in COMPRESSORS.items():
        if head.startswith(magic):
            # Unpacked once into a nameless file, so that members can be read in any order and in parallel.
            file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with opener(path) as packed:
                while block := packed.read(1 << 20):
                    file.write(block)
                    _require_unpacked_size(file.tell(), name)
            file.flush()
            head = os.pread(file.fileno(), 512, 0)
            name = name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz").removesuffix(".zst")
            break
    file.seek(0)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not name.lower().endswith(".xlsx"):
        archive = zipfile.ZipFile(file)
        for info, member_name in zip(archive.infolist(), _member_names(archive.infolist()), strict=True):
            yield Entry(member_name, info.file_size, partial(_read_member, archive, info))
    elif head[257:262] == b"ustar":
        yield from _tar(file, name)
    else:
        size = os.fstat(file.fileno()).st_size
        yield Entry(name.lstrip(".") or "file", size, partial(os.pread, file.fileno(), size, 0), file.fileno())


def _member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """The names, in which bytes of an unknown encoding are surrogates, as they are in a tar or a folder."""
    unmarked = {
        info.filename: info.filename.encode("cp437")
        for info in members
        if not (info.filename.isascii() or info.flag_bits & UTF_8_FLAG or info.filename != info.orig_filename)
    }
    try:
        names = {name: raw.decode() for name, raw in unmarked.items()}  # macOS writes UTF-8 without saying so.
    except UnicodeError:
        names = {name: raw.decode("ascii", "surrogateescape") for name, raw in unmarked.items()}
    return [names.get(info.filename, info.filename) for info in members]


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD):
        raise Refused(f"{brief(info.filename)} is zipped with an unusual method. Use Deflate, the usual one.")
    # Some releases of zipfile bound what one read expands to only for Deflate. A small block of zstd bounds itself.
    block = 1 << 13 if info.compress_type == zipfile.ZIP_ZSTANDARD else info.file_size + 1
    with archive.open(info) as member:
        return b"".join(iter(partial(member.read, block), b""))


def _tar(file: IO[bytes], name: str) -> Iterator[Entry]:
    end = os.fstat(file.fileno()).st_size
    earlier: dict[str, Entry] = {}
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            if member.isreg() and not member.issparse():
                if member.offset_data + member.size > end:
                    raise Refused(f"{brief(name)} is cut short. Make or upload it again.")
                load = partial(os.pread, file.fileno(), member.size, member.offset_data)
                earlier[member.name] = Entry(member.name, member.size, load)
                yield earlier[member.name]
            elif member.islnk() and member.linkname in earlier:
                yield Entry(member.name, earlier[member.linkname].size, earlier[member.linkname].load)
            elif member.isdir():
                yield Entry(f"{member.name}/", 0, bytes)  # Dropped later, but it counts toward the limit.
            else:
                raise Refused(f"{brief(name)}: {brief(member.name)} is a link or special file. Pack the file itself.")
        if not os.pread(file.fileno(), 512, archive.offset) == bytes(512):  # tarfile stops at damage without a word.
            raise Refused(f"{brief(name)} is damaged or cut short. Make or upload it again.")
