import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from tests.services import free_port, until

SERVER = """
import os, sys, time
from flawboard_workers.server.web import WebServer

def application(environ, respond):
    open(name := environ["PATH_INFO"][1:], "w").close()
    time.sleep(2)  # Past the grace period.
    uploads = [open(f"{name}{number}.upload", "wb") for number in range(20)]
    time.sleep(0.3 if name == "quick" else 1)
    respond("200 OK", [])
    return []

server = WebServer(sys.argv[1], 1)
server.cfg.set("graceful_timeout", 1)
server.load = lambda: application
server.run()
"""


def test_a_request_that_outlasts_a_stop_writes_into_no_other_requests_file(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    server = subprocess.Popen([sys.executable, "-c", SERVER, address], cwd=tmp_path)
    try:
        (worker,) = until(psutil.Process(server.pid).children)
        with ThreadPoolExecutor() as pool:
            for name in ("quick", "slow"):
                pool.submit(httpx.get, f"http://{address}/{name}", timeout=30)
            until(lambda: len(list(tmp_path.iterdir())) == 2)
            worker.terminate()
        until(lambda: not worker.is_running())
    finally:
        server.terminate()
        server.wait()
    assert [file.name for file in tmp_path.glob("*.upload") if file.read_bytes()] == []
