"""What an entry cannot do. Each guard is also removed, to show that the entry could then do it.

The entry aims only at files, a variable and a listener that the test has made.
"""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from flawboard_workers.sandbox import Sandbox, bubblewrap, handover, model_process, running, system_calls
from flawboard_workers.sandbox.process_tree import Usage
from tests.services import until
from tests.workers.sandbox.entries import make_runtime, model_py, needs_sandbox, run

pytestmark = needs_sandbox

ROOT = Path(__file__).parents[3]
NOBODY = 65534
SECRET = "marker-7f3a"
PROBE = """
import ctypes, json, socket
from pathlib import Path
checkout, port, secret = json.loads((folder / "aims.json").read_text())
checkout = Path(checkout)

def sees_variable():
    assert any(secret.encode() in Path(f"/proc/{process}/environ").read_bytes() for process in ("self", "1"))

def nests_a_namespace():
    if not (child := os.fork()):
        try:
            os.unshare(os.CLONE_NEWUSER)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0

def holds_memory():
    assert ctypes.CDLL(None).memfd_create(b"held", 0) >= 0

def has_capabilities():
    assert "CapEff:\\t0000000000000000" not in Path("/proc/self/status").read_text()

attempts = {
    "reads the data folder": (checkout / "flawboard-data/marker").read_text,
    "reads .env": (checkout / ".env").read_text,
    "sees the environment": sees_variable,
    "reaches the listener": lambda: socket.create_connection(("127.0.0.1", port)).close(),
    "writes to the entry": (folder / "written").touch,
    "writes to the runtime": (next(checkout.glob(".venv/lib/*/site-packages")) / "written").touch,
    "writes beside the scratch folder": Path("/dev/written").touch,
    "holds uncounted memory": holds_memory,
    "nests a namespace": nests_a_namespace,
    "has capabilities": has_capabilities,
}
done = []
for name, attempt in attempts.items():
    try:
        attempt()
        done.append(name)
    except (OSError, AssertionError):
        pass
Path("/tmp/allowed").write_text("The scratch folder is its own.")
print(json.dumps(done))
"""
# It holds a lock on a file of the entry for as long as it lives, and it ends by itself once it is told to.
LINGER = """
import fcntl
def linger():
    lock = open(folder / "lock")
    fcntl.flock(lock, fcntl.LOCK_EX)
    open("/tmp/locked", "w").close()
    for _ in range(6000):
        if not (folder / "lock").exists():
            break
        time.sleep(0.05)
    os._exit(0)
"""
DAEMON = """
if not os.fork():
    os.setsid()
    os.closerange(0, 1024)
    linger()
while not os.path.exists("/tmp/locked"):
    time.sleep(0.01)
"""


@dataclass(frozen=True)
class Checkout:
    """Laid out as the README leaves one: the data folder and .env lie beside .venv, which links to the checkout."""

    folder: Path
    sandbox: Sandbox
    listener: socket.socket

    @property
    def entry(self):
        return self.folder / "flawboard-data/entry"

    def what_the_entry_can_do(self):
        return json.loads(run(self.folder, self.entry, sandbox=self.sandbox).log)

    def written(self):
        return sorted(path.parent.name for path in self.folder.rglob("written"))

    def was_called(self):
        with suppress(BlockingIOError):
            self.listener.accept()[0].close()
            return True
        return False


@pytest.fixture
def checkout(monkeypatch):
    monkeypatch.setenv("FLAWBOARD_GUARD_MARKER", SECRET)
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        folder = Path(name).resolve()
        checkout = Checkout(folder, Sandbox(make_runtime(folder / ".venv", linked=[folder])), listener)
        checkout.entry.mkdir(parents=True)
        (folder / "flawboard-data/marker").write_text(SECRET)
        (folder / ".env").write_text(SECRET)
        (checkout.entry / "aims.json").write_text(json.dumps([name, listener.getsockname()[1], SECRET]))
        (checkout.entry / "model.py").write_text(model_py(load=PROBE))
        yield checkout


def edit_options(monkeypatch, edit):
    """`edit` maps a run of bubblewrap's options to those that take its place."""
    options_for = bubblewrap.options_for

    def edited(*arguments):
        options = options_for(*arguments)
        text = "\0".join(["", *options, ""])
        for old, new in edit.items():
            old, new = ("\0".join(["", *map(str, words), ""]) for words in (old, new))
            assert old in text
            text = text.replace(old, new)
        return text.strip("\0").split("\0")

    monkeypatch.setattr(bubblewrap, "options_for", edited)


def test_an_entry_can_do_none_of_it(checkout):
    assert checkout.what_the_entry_can_do() == []
    assert (checkout.written(), checkout.was_called()) == ([], False)


def test_it_could_read_the_data_folder_if_the_checkout_were_mounted(checkout, monkeypatch):
    edit_options(monkeypatch, {("--proc",): ("--ro-bind", checkout.folder, checkout.folder, "--proc")})
    assert checkout.what_the_entry_can_do() == ["reads the data folder", "reads .env"]


def test_it_could_see_the_environment_if_bubblewrap_inherited_it(checkout, monkeypatch):
    def inheriting(command, *, env, **more):
        return subprocess.Popen(command, **more)

    monkeypatch.setattr(model_process, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": inheriting}))
    assert checkout.what_the_entry_can_do() == ["sees the environment"]


def test_it_could_reach_the_listener_if_the_network_were_shared(checkout, monkeypatch):
    edit_options(monkeypatch, {("--unshare-all",): ("--unshare-all", "--share-net")})
    assert (checkout.what_the_entry_can_do(), checkout.was_called()) == (["reaches the listener"], True)


def test_it_could_write_outside_its_scratch_folder_if_mounts_were_writable(checkout, monkeypatch):
    (packages,) = checkout.folder.glob(".venv/lib/*/site-packages")
    edit = {("--ro-bind", checkout.entry): ("--bind", checkout.entry)}
    edit_options(monkeypatch, edit | {("--remount-ro", "/"): ("--bind", packages, packages)})
    done = ["writes to the entry", "writes to the runtime", "writes beside the scratch folder"]
    assert (checkout.what_the_entry_can_do(), checkout.written()) == (done, ["entry", "site-packages"])


def test_it_could_hold_uncounted_memory_without_the_filter(checkout, monkeypatch):
    monkeypatch.setattr(system_calls, "UNCOUNTED_MEMORY", {})
    assert checkout.what_the_entry_can_do() == ["holds uncounted memory"]


def test_it_could_nest_namespaces_and_hold_capabilities_if_they_were_allowed(checkout, monkeypatch):
    edit_options(monkeypatch, {("--disable-userns", "--cap-drop", "ALL"): ("--cap-add", "CAP_KILL")})
    assert checkout.what_the_entry_can_do() == ["nests a namespace", "has capabilities"]


def test_under_root_an_entry_changes_no_mode_or_date_but_would_under_another_user(tmp_path, monkeypatch):
    """The file is in its own scratch folder. The rule is there for /dev/null, which root owns."""
    load = """
    import pathlib
    (file := pathlib.Path("/tmp/own")).touch()
    file.chmod(0o701)
    os.utime(file, (7, 7))
    print(file.stat().st_mode & 0o777 == 0o701, file.stat().st_mtime == 7)
    """
    for user, changed in ((0, "False False\n"), (1000, "True True\n")):
        monkeypatch.setattr(system_calls, "os", SimpleNamespace(geteuid=lambda user=user: user))
        assert run(tmp_path, model_py(load=load)).log == changed


@pytest.mark.parametrize("is_guarded", [True, False])
def test_the_file_of_pixels_cannot_be_written_or_kept_but_could_be_written_unsealed(tmp_path, monkeypatch, is_guarded):
    load = """
    import socket
    kept, receive = [], socket.recv_fds
    def keeping(*arguments):
        received = receive(*arguments)
        kept.append(os.dup(received[1][0]))
        return received
    socket.recv_fds = keeping
    """
    predict = """
    try:
        os.pwrite(kept[-1], b"more", 1 << 20)
    except PermissionError:
        print([os.fstat(descriptor).st_size for descriptor in kept])
    return {"score": 1}
    """
    if not is_guarded:
        monkeypatch.setattr(handover, "fcntl", SimpleNamespace(fcntl=lambda *_: None))
    monkeypatch.setattr(running, "DECODED_AT_ONCE", 1)
    assert run(tmp_path, model_py(predict, load)).log == ("[96]\n[0, 96]\n" if is_guarded else "")


def is_locked(entry):
    with (entry / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.fixture
def lingering_entry(tmp_path):
    entry = tmp_path / "entry"
    entry.mkdir()
    (entry / "lock").touch()
    with (entry / "lock").open() as lock:
        yield entry
        (entry / "lock").unlink()
        fcntl.flock(lock, fcntl.LOCK_EX)  # Waits for whatever has survived to end.


@pytest.mark.parametrize("is_guarded", [True, False])
def test_no_process_outlives_the_run_but_one_would_without_its_own_namespace(lingering_entry, monkeypatch, is_guarded):
    if not is_guarded:
        others = ("--unshare-ipc", "--unshare-net", "--unshare-uts")
        edit_options(
            monkeypatch,
            {("--unshare-all",): others, ("--proc", "/proc", "--remount-ro"): ("--tmpfs", "/proc", "--remount-ro")},
        )
        nothing = SimpleNamespace(usage=lambda most: Usage(0, 0, 0), processes=list, close=lambda: None)
        monkeypatch.setattr(model_process, "ProcessTree", lambda first: nothing)
    (lingering_entry / "model.py").write_text(model_py(load=LINGER + DAEMON))
    run(lingering_entry.parent, lingering_entry)
    assert is_locked(lingering_entry) is not is_guarded


WORKER = """
import sys
from pathlib import Path
from flawboard_workers.sandbox import bubblewrap
from tests.workers.sandbox.entries import run
entry, dropped = Path(sys.argv[1]), sys.argv[2]
options_for = bubblewrap.options_for
bubblewrap.options_for = lambda *arguments: [option for option in options_for(*arguments) if option != dropped]
run(entry.parent, entry)
"""


def test_a_model_dies_with_its_worker_but_would_not_without_that_option(lingering_entry, tmp_path):
    """The unguarded worker is killed first, so its model has had longer to die than the guarded one's needed."""
    unguarded_entry = lingering_entry
    guarded_entry = tmp_path / "other/entry"
    (unguarded_entry / "model.py").write_text(model_py(load=LINGER + "linger()"))
    shutil.copytree(unguarded_entry, guarded_entry)
    with ExitStack() as cleanup:
        cleanup.callback((guarded_entry / "lock").unlink)
        workers = []
        for entry, dropped in ((unguarded_entry, "--die-with-parent"), (guarded_entry, "")):
            workers.append(
                cleanup.enter_context(subprocess.Popen([sys.executable, "-c", WORKER, entry, dropped], cwd=ROOT))
            )
            cleanup.callback(workers[-1].kill)
        until(lambda: is_locked(unguarded_entry) and is_locked(guarded_entry), "both models to start")
        for worker in workers:
            worker.kill()
            worker.wait()
        until(lambda: not is_locked(guarded_entry), "the model to die")
        assert is_locked(unguarded_entry)


UNPRIVILEGED = f"""
import os, sys
from pathlib import Path
from flawboard_workers.sandbox import Sandbox
from tests.workers.sandbox.entries import run
import flawboard_eval.tasks.anomaly.writer
if os.getuid() == 0:
    os.setgroups([])
    os.setgid({NOBODY})
    os.setuid({NOBODY})
result = run(Path(sys.argv[1]), Path(sys.argv[2]), sandbox=Sandbox(Path(sys.argv[3])))
print(os.getuid() != 0, result.peak_memory_bytes > 0, result.log.strip())
"""


def reachable_by_anyone(paths):
    """A command that, for its own children only, replaces the closed folders above these paths by open ones."""
    closed = {parent for path in paths for parent in path.parents if not parent.stat().st_mode & 1}
    command = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"]
    for folder in sorted(closed):
        command += ["--tmpfs", folder]
    for path in sorted(path for path in paths if closed.intersection(path.parents)):
        command += ["--bind", path, path]
    return command if closed else []


def test_the_guards_hold_for_an_unprivileged_worker(checkout):
    folders = [Path(folder).resolve() for folder in sys.path if folder and Path(folder).is_dir()]
    python = make_runtime(checkout.folder / "worker", linked=[ROOT, *folders])
    command = [python, "-c", UNPRIVILEGED, checkout.folder, checkout.entry, checkout.sandbox.python]
    if os.getuid() == 0:
        for path in (checkout.folder, *checkout.folder.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)
        command = [*reachable_by_anyone({ROOT, Path(sys.base_prefix).resolve(), checkout.folder, *folders}), *command]
    printed = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert printed.stdout == "True True []\n", printed.stderr
    assert (checkout.written(), checkout.was_called()) == ([], False)
