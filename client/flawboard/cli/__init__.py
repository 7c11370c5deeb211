"""The `flawboard` command. Each command loads what it needs, so that `--help` and `submit` start at once."""

import sys

from flawboard import installation
from flawboard.cli import (  # noqa: F401 - importing them adds their commands.
    api,
    baselines,
    challenges,
    datasets,
    decisions,
    host,
    lasting,
    login,
    maintenance,
    models,
    offline,
    server,
    submissions,
    users,
    winners,
)
from flawboard.cli.app import app
from flawboard.cli.running import run
from flawboard.errors import ApiError, QuotaSpent, Unreachable
from flawboard_eval.refusals import Refused, brief

REFUSED, QUOTA_SPENT, UNREACHABLE = 1, 3, 4  # 2 is a mistake on the command line.


def main() -> None:
    try:
        run(app)
    except Unreachable as error:
        resume = f"\nThe file has arrived. Go on with: flawboard wait {error.submission}" if error.submission else ""
        _fail(f"{error}{resume}", UNREACHABLE)
    except (Refused, ApiError) as error:
        _fail(str(error), QUOTA_SPENT if isinstance(error, QuotaSpent) else REFUSED)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), REFUSED)
    except MemoryError:
        _fail("There is not enough memory for this input.", REFUSED)
    except ModuleNotFoundError as error:
        if not installation.IS_LIGHT:
            raise
        _fail(str(installation.explained(error)), REFUSED)
    except Exception as error:
        if installation.IS_LIGHT:
            raise
        from flawboard_site.web.outages import failed_service

        if not (service := failed_service(error)):
            raise
        _fail(f"{service} failed: {brief(error, 300)}", REFUSED)


def _fail(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)
