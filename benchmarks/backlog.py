"""One submission while another user has 100 waiting."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks import hosted
from benchmarks.detection import folder_of
from benchmarks.measure import Bench, Row
from benchmarks.workloads import DETECTION
from flawboard import Client, transfers

WAITING, SAMPLES, WORKERS = 100, 9, 2
SPARE = 30  # The backlog shrinks during a sample.
NAME = "large"


def _waiting(organizer: Client) -> int:
    queues = organizer.call("GET", "queues/")["queues"]
    return next(int(queue["waiting"]) for queue in queues if queue["name"] == "score")


def _top_up(flooder: Client, upload: str) -> None:
    """It enters one uploaded file again and again, since sending each anew would not outrun the workers."""
    path = f"{hosted.path_of(NAME)}submissions/"
    with ThreadPoolExecutor(8) as pool:
        while (missing := WAITING + SPARE - _waiting(flooder)) > 0:
            list(pool.map(lambda _: flooder.call("POST", path, upload=upload), range(missing + WORKERS)))


def run(bench: Bench) -> Iterator[Row]:
    workload = folder_of(bench, DETECTION[0])
    file = workload / "predictions.json"
    with hosted.new_site() as site:
        flooder = site.client(site.add_user("organizer", "--organizer"))
        hosted.host(site, workload, NAME)
        (token,) = site.add_simulated_users(1)
        site.serve("--workers", WORKERS)
        upload = transfers.upload(flooder, file)
        hosted.upload_to_rank(site, token, NAME, file)  # The first one also waits for the workers to start.
        idle = [hosted.upload_to_rank(site, token, NAME, file)[0] for _ in range(SAMPLES)]
        crowded = []
        for _ in range(SAMPLES):
            _top_up(flooder, upload)
            crowded.append(hosted.upload_to_rank(site, token, NAME, file)[0])
            if _waiting(flooder) < WAITING:
                raise SystemExit(f"Fewer than {WAITING} were waiting when the submission was ranked.")
    work = f"One line-scan submission while another user has {WAITING} waiting, last byte to rank"
    yield Row(work, statistics.median(crowded), "the same on an idle site", statistics.median(idle), 1 / 3, 1 / 2)
