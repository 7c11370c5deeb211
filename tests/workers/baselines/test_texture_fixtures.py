"""Selvedges, backgrounds and a camera's lines are learnt from sound frames, and streaks are still found."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from flawboard_eval.synthetic.fabric import weave
from flawboard_workers.baselines.texture.calibration import calibrate
from flawboard_workers.baselines.texture.detector import Detector, detect
from flawboard_workers.baselines.texture.fixtures import Fixtures
from tests.workers.baselines.real_strips import left_out_in_turn

WIDTH, HEIGHT, CAMERA_LINE = 1200, 96, 700
STRICT = Detector(alphas=(6, 6))


def frame(seed, streak=None, mirrored=False):
    """Synthetic cloth that begins at another place each time, beside a blank margin or a striped background."""
    random = np.random.default_rng(seed)
    pixels = random.normal(120, 6, (HEIGHT, WIDTH))
    start = random.integers(200, 240)
    pixels[:, :start] = 255 if seed % 2 else random.normal(80, 6, (HEIGHT, start)) + random.normal(0, 3, start)
    pixels[:, start + 20 : start + 26] += 90
    pixels[:, CAMERA_LINE] += 30
    if streak:
        pixels[:, streak : streak + 5] -= 12
    return pixels[:, :: -1 if mirrored else 1].clip(0, 255).astype(np.uint8)


def middles(pixels, detector):
    boxes = detect(pixels, detector)[0].boxes
    return (boxes[:, 0] + boxes[:, 2] / 2).tolist()


@pytest.mark.parametrize("mirrored", [False, True])
def test_only_the_streak_is_left(mirrored):
    detector = calibrate(STRICT, [partial(frame, seed, mirrored=mirrored) for seed in range(8)], WIDTH, HEIGHT)
    for seed, streak in ((20, 340), (21, 340), (22, 900), (23, 1150)):
        assert len(middles(frame(seed, mirrored=mirrored), STRICT)) >= 2
        assert middles(frame(seed, mirrored=mirrored), detector) == []
        expected = WIDTH - streak - 2.5 if mirrored else streak + 2.5
        assert middles(frame(seed, streak, mirrored), detector) == pytest.approx([expected], abs=2)


def test_a_frame_of_another_size_is_from_another_set_up():
    detector = calibrate(STRICT, [partial(frame, seed) for seed in range(8)], WIDTH, HEIGHT)
    assert middles(frame(20)[:, :-1], detector) == middles(frame(20)[:, :-1], STRICT)


def test_plain_cloth_teaches_nothing():
    frames = [partial(np.asarray, weave(seed, 320, 160, defects=[])[0]) for seed in range(30)]
    assert calibrate(Detector(), frames, 320, 160) == replace(Detector(), fixtures=(Fixtures(320), Fixtures(160)))


def test_real_sound_strips_get_less_confident_boxes(real_data):
    before, after = (left_out_in_turn(real_data / "aitex", learn) for learn in (False, True))
    assert np.median(after.sound) < np.median(before.sound) - 0.2
