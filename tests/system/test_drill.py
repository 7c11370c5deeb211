import pytest

from tests.services import program
from tests.system.drill import drill


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["embedded", "servers"])
def test_a_short_drill_loses_nothing(tmp_path, mode):
    if mode == "servers":  # A skip cannot come out of the drill's own process.
        for name in ("redis-server", "weed"):
            program(name)
    figures = drill(mode, tmp_path, submissions=32, teams=8, pause=3, rounds=1)
    print(figures)
    assert (figures["accepted"], figures["jobs_postponed"] > 0) == (32, True)
