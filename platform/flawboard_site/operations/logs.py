"""One JSON object a line, with neither secrets nor hidden labels in it."""

import json
import logging
import traceback
from datetime import UTC, datetime


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if (request := getattr(record, "request", None)) is not None:
            # An address may hold an invitation or a reset key, so its pattern stands for it.
            route = getattr(getattr(request, "resolver_match", None), "route", "")
            line["message"] = f"{getattr(record, 'status_code', '')} {getattr(request, 'method', '')} /{route}"
        if record.exc_info and record.exc_info[0]:
            # An exception's words may quote the data that it failed on. Its type and place cannot.
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {
                "error": record.exc_info[0].__name__,
                "at": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
            }
        return json.dumps(line)


class WithoutHealthAnswers(logging.Filter):
    """Django logs every status of 500 or more as an error, but a 503 is how /healthz says "not yet"."""

    def filter(self, record: logging.LogRecord) -> bool:
        path = getattr(getattr(record, "request", None), "path_info", "")
        return path != "/healthz" or bool(record.exc_info)
