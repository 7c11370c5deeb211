"""JSON with typed records. Long lists are decoded a slice at a time, which is quicker and bounds the memory."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from flawboard_eval import limits
from flawboard_eval.io.text import decode as decode_text
from flawboard_eval.io.text import require_no_fence
from flawboard_eval.io.tree import Buffer, Entry
from flawboard_eval.refusals import Faults, Refused, brief, misfit

SLICE_BYTES = 1 << 16  # Its objects stay in the processor's cache.
BETWEEN_OBJECTS = re.compile(rb"\}\s*,\s*\{")
# It looks past a Markdown fence and comments, so that the file reaches the decoder, which names the fault.
FIRST_TOKEN = re.compile(rb"(?:\s+|```\w*|//[^\r\n]*)*+(.?)", re.DOTALL)
MALFORMED = (ValueError, RecursionError)  # msgspec's errors are ValueErrors too.


def read_json(entry: Entry) -> Buffer:
    """The file as UTF-8 without a byte-order mark."""
    raw = entry.view()
    encoding = json.detect_encoding(raw[:4])
    return raw if encoding == "utf-8" else str(raw, encoding, "replace").encode()


def peek(entry: Entry) -> Buffer:
    """As `read_json`, for telling a format: nothing if it is no JSON file or cannot be read."""
    with suppress(Refused):
        return read_json(entry) if entry.suffix == ".json" else b""
    return b""


def first_token(raw: Buffer) -> bytes:
    match = FIRST_TOKEN.match(raw)
    return match[1] if match else b""


def decode[Record](raw: Buffer, shape: type[Record], source: object) -> Record:
    """Decode a whole document."""
    try:
        return msgspec.json.decode(raw, type=shape, strict=False)
    except MALFORMED:
        pass  # Python writes NaN, which only its own parser reads. That parser also names the line of a fault.
    try:
        require_no_fence(raw, source)
        return convert(json.loads(decode_text(raw[:], source)), shape, source)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise _malformed(error, source) from error
    except ValueError as error:
        raise error if isinstance(error, Refused) else _malformed(error, source) from None


def convert[Record](value: object, shape: type[Record], source: object) -> Record:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refused(f"{source}: {misfit(error)}.") from error


def decode_list[Record](raw: Buffer, shape: type[Record], source: object) -> Iterator[list[Record]]:
    """Decode a list of objects in slices.

    A slice is cut where one object seems to end and the next to begin. It parses only if that was so; if not, the
    slice is lengthened. So the parser alone decides what the text means.

    No library does this job. msgspec decodes a list only whole, which takes over a third longer and three times the
    memory. DuckDB streams as fast as this, but accepts a file that was cut off after a record's comma.
    """
    require_no_fence(raw, source)
    decoder = msgspec.json.Decoder(list[shape], strict=False)  # type: ignore[valid-type]
    view = memoryview(raw)
    faults = Faults()
    start = raw.find(b"[") + 1
    span = SLICE_BYTES
    count = 0
    while True:
        cut = BETWEEN_OBJECTS.search(raw, start + span)
        end = cut.start() + 1 if cut else len(raw)
        if end - start > limits.JSON_RECORD_BYTES:
            raise Refused(f"{source}, record {count + 1}: not valid JSON, or over {limits.JSON_RECORD_BYTES:,} bytes.")
        text = b"".join((b"[", view[start:end], b"]" if cut else b""))
        try:
            records = decoder.decode(text)
            count += len(records)
        except MALFORMED:
            try:
                values = json.loads(text.decode())
            except UnicodeError:  # Python on Windows writes in the system's code page unless it is told otherwise.
                raw = raw[:start] + decode_text(raw[start:], source).encode()
                view = memoryview(raw)
                continue
            except MALFORMED as error:
                # A wrong cut shows at the slice's end or as an open string. Anything earlier is a real fault.
                at_end = isinstance(error, json.JSONDecodeError) and (
                    error.pos >= len(error.doc) - 1 or error.msg.startswith("Unterminated")
                )
                if cut and at_end:
                    span = 2 * (end - start)
                    continue
                raise _malformed(error, source, raw[:start].count(b"\n")) from error
            records = convert_each(values, shape, source, faults, count)
            count += len(values)
        if count > limits.RECORDS:
            raise Refused(f"{source} holds more than {limits.RECORDS:,} records, which is the limit.")
        if faults and count > 10_000 + len(records):
            break  # Enough has been seen to say what is wrong.
        yield records
        if not cut:
            break
        start = cut.end() - 1
        span = SLICE_BYTES
    faults.raise_any()


def convert_each[Record](
    values: Sequence[object], shape: type[Record], source: object, faults: Faults, done: int = 0
) -> list[Record]:
    records = []
    for number, value in enumerate(values, done + 1):
        try:
            records.append(msgspec.convert(value, shape, strict=False))
        except (msgspec.ValidationError, UnicodeError) as error:
            cause = misfit(error)
            faults.add(cause, f"{source}, record {number}: {cause}.")
    return records


def _malformed(error: Exception, source: object, lines_above: int = 0) -> Refused:
    if isinstance(error, json.JSONDecodeError):
        near = brief(error.doc[max(0, error.pos - 30) : error.pos + 20].strip())
        ended = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it is cut short" if ended else f"line {error.lineno + lines_above}, near “{near}”: {error.msg}"
    else:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else brief(error)
    return Refused(f"{source} is not valid JSON: {cause}. Write it with one call of json.dump.")


def respell(value: object) -> bytes:
    """Python's spelling, in which NaN survives to be refused by name."""
    return json.dumps(value).encode()


def has_key(raw: Buffer, *keys: str) -> bool:
    """Whether this is an object that mentions one of the keys. It spares decoding files that are something else."""
    return first_token(raw) == b"{" and any(raw.find(f'"{key}"'.encode()) >= 0 for key in keys)
