import pytest

from tests.system.drill import drill


@pytest.mark.parametrize("mode", ["embedded", pytest.param("servers", marks=pytest.mark.slow)])
def test_a_short_drill_loses_nothing(tmp_path, mode):
    figures = drill(mode, tmp_path, submissions=32, teams=8, pause=3, rounds=1)
    print(figures)
    assert (figures["accepted"], figures["jobs_postponed"] > 0) == (32, True)
