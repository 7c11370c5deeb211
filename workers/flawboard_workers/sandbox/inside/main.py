"""The program in the sandbox. It loads the entry, and then answers one image at a time."""

import errno
import faulthandler
import resource
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

from .contract import EntryError, Predict
from .loading import keywords_taken, load_model
from .messages import Connection, LoadRequest
from .outputs import BadOutput, PlainOutput
from .unpacking import unpack

OPEN_FILES = 1024
SPARE_ADDRESSES = 4 << 30  # Libraries reserve stacks and arenas that they never fill.


def main(descriptor: int) -> None:
    del sys.argv[1:]
    faulthandler.enable()
    connection = Connection(descriptor)
    connection.send("started")
    request = connection.receive_load_request()
    _limit_resources(request)
    reason = "cannot_load"
    try:
        folder = unpack(Path(request.entry), request.name, Path(tempfile.gettempdir(), "entry"))
        predict = load_model(folder, request.track)
        connection.send("loaded")
        reason = "crashed"
        _answer_images(connection, predict, request)
    except BaseException as error:
        connection.send("failed", reason=_reason_for(error) or reason, details=_report(error))
        connection.wait_for_the_end()  # The worker first looks at what the model has used.


def _limit_resources(request: LoadRequest) -> None:
    """No process can raise these again. They lie beyond the watcher's limits, and stop what outruns the watcher."""
    limits = {
        resource.RLIMIT_DATA: 2 * request.memory_bytes + SPARE_ADDRESSES,
        resource.RLIMIT_NPROC: 2 * request.processes,
        resource.RLIMIT_NOFILE: OPEN_FILES,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_MSGQUEUE: 0,
    }
    for kind, wanted in limits.items():
        _, allowed = resource.getrlimit(kind)
        limit = wanted if allowed == resource.RLIM_INFINITY else min(wanted, allowed)
        resource.setrlimit(kind, (limit, limit))


def _answer_images(connection: Connection, predict: Predict, request: LoadRequest) -> None:
    track = request.track
    keywords = keywords_taken(predict, [*track.modalities, *(["subset"] if track.subsets else [])])
    while True:
        mapped, subset = connection.receive_image()
        offered = {"subset": subset, **{modality: pixels.as_array() for modality, pixels in mapped.items()}}
        returned = predict(offered["visible"], **{keyword: offered.get(keyword) for keyword in keywords})
        output = PlainOutput(returned, request.keys)
        connection.send("predicted", output.arrays, output=output.descriptions)
        del offered, returned, output
        for pixels in mapped.values():
            pixels.release()
        connection.send("ready")


def _reason_for(error: BaseException) -> str | None:
    if isinstance(error, BadOutput):
        return "bad_output"
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return "out_of_memory"
    return "too_much_output" if number == errno.ENOSPC else None


def _report(error: BaseException) -> str:
    """Print the traceback from the entry's first frame on, and sum it up."""
    if isinstance(error, EntryError | BadOutput):
        return str(error)
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        frames = frames.tb_next
    with suppress(OSError, ValueError):  # The model may have closed the log.
        traceback.print_exception(type(error), error, frames, file=sys.__stderr__)
    summary = f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        return f"{summary}. A model can import only the runtime's packages and the files beside its model.py."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"{summary}. The scratch folder is full."
    return summary
