"""Bytes to text. Windows saves text in the code page of its language, and does not say which that is."""

import json
import mmap
import re
from contextlib import suppress

from flawboard_eval.refusals import Refused

DOUBLE_BYTE = ("gb18030", "big5hkscs", "cp932", "cp949")
NOT_LATIN = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874")
FILE_ENCODINGS = ("cp1252", "cp1250", "cp1254", *NOT_LATIN, *DOUBLE_BYTE)
NAME_ENCODINGS = ("cp850", "cp852", "cp857", "cp866", "cp874", *DOUBLE_BYTE)  # Zip archives use those of DOS.
# A few short names can be words in several encodings, so a reading must be this much likelier than any other.
MARGIN = 2.5
WESTERN_WEIGHT = 4  # One accent is weak evidence, so between Latin alphabets the commonest has a head start.
NOT_ASCII = re.compile(rb"[\x80-\xff]+")
LEAST_LIKELIHOOD = 1e-9  # A lone sign is no evidence for any encoding, and is then taken as Western.
NO_READING = (0.0, "")
DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
FENCE = re.compile(r"(?:^|[\r\n])[ \t]*```")
QUOTED = re.compile(r'"([^"]|"")*"')
WORD = re.compile(rb"[\x40-\xff]+")  # The second byte of a character may be a letter, but never a digit or a space.


def decode(raw: bytes, source: object) -> str:
    """Unicode in any of its encodings, or what an XML file declares, or else a code page that is beyond doubt."""
    with suppress(UnicodeError):
        return raw.decode(json.detect_encoding(raw))
    if declared := DECLARED.match(raw):
        with suppress(UnicodeError, LookupError):
            return raw.decode(declared[1].decode())
    if b"\0" in raw:
        raise Refused(f"{source} is not text. Save it as UTF-8.")
    encoding = code_page(raw, FILE_ENCODINGS) if json.detect_encoding(raw) == "utf-8" else None
    if encoding is None:
        raise Refused(f"{source} is not UTF-8, and its encoding cannot be told for certain. Save it as UTF-8.")
    return raw.decode(encoding)


def require_no_fence(content: str | bytes | mmap.mmap, source: object) -> None:
    ends = (content[:4096], content[-64:])
    start, end = (part if isinstance(part, str) else part.decode(errors="replace") for part in ends)
    if FENCE.search(start) or end.rstrip().endswith("```"):
        raise Refused(
            f"{source} has a Markdown code fence (```), as if it was copied from a chat or a web page. "
            "Delete the fence and any text outside it."
        )


def listed_items(text: str) -> list[str]:
    """The lines of a list, without comments and without what a spreadsheet adds to a table of one column."""
    lines = (line.strip().rstrip(",; \t") for line in text.splitlines())
    items = (line[1:-1].replace('""', '"') if QUOTED.fullmatch(line) else line for line in lines)
    return [item for item in items if item and item != "sep=" and not item.startswith("# ")]


def code_page(raw: bytes, encodings: tuple[str, ...]) -> str | None:
    """The encoding that these bytes are in, unless another reads them differently and nearly as well.

    The first of `encodings` is the Western European one.
    """
    import chardet  # Slow to import, and seldom needed.

    # Numbers, English headings and repeats would only drown the evidence.
    words = b"\n".join(dict.fromkeys(match[0] for match in WORD.finditer(raw) if not match[0].isascii()))
    longest_run = max(map(len, NOT_ASCII.findall(words)), default=0)
    if longest_run == 1:  # Accents and signs such as ° and ±, not words of another alphabet.
        encodings = tuple(encoding for encoding in encodings if encoding not in (*NOT_LATIN, "cp866"))
    guesses = chardet.detect_all(
        words, ignore_threshold=True, compat_names=False, include_encodings=encodings, no_match_encoding=None
    )
    likelihoods = {guess["encoding"]: guess["confidence"] for guess in guesses}
    western = max(likelihoods.get(encodings[0], 0), LEAST_LIKELIHOOD)
    likelihoods[encodings[0]] = western * (WESTERN_WEIGHT if longest_run < 3 else 1)
    readings: dict[str, tuple[float, str]] = {}
    for encoding in encodings:
        with suppress(UnicodeError):
            reading = words.decode(encoding)
            readings[reading] = max(readings.get(reading, NO_READING), (likelihoods.get(encoding, 0), encoding))
    best, second, *_ = [*sorted(readings.values(), reverse=True), NO_READING, NO_READING]
    return best[1] if best[0] > MARGIN * second[0] else None
