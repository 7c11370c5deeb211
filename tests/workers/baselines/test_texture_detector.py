from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from flawboard_eval.synthetic.fabric import BROKEN_WARP, BROKEN_WEFT, CLASSES, weave
from flawboard_workers.baselines.texture.detector import Detector, Direction, detect, find_candidates
from flawboard_workers.baselines.texture.drawing import drawn
from flawboard_workers.baselines.texture.tuning import Gains, gather_evidence, tune_alpha

STREAKS = (BROKEN_WARP, BROKEN_WEFT)
STRICT = Detector(alphas=(7, 7))


def fabrics(seeds, pattern):
    """Faint streaks under a lamp that leaves one corner with half the light."""
    choices = (STREAKS, STREAKS[:1], STREAKS[1:], ())
    options = {"pattern": pattern, "contrast": (0.07, 0.1), "unevenness": 0.5}
    return [weave(seed, 640, 480, defects=choices[seed % 4], **options) for seed in seeds]


def evidence_of(frames, detector, way):
    pairs = []
    for image, instances in frames:
        boxes = [instance.box for instance in instances if CLASSES[instance.category] == STREAKS[way]]
        pairs.append((find_candidates(np.asarray(image), detector)[way], np.reshape(boxes, (-1, 4))))
    return gather_evidence(pairs, least_iou=0.3)


@pytest.fixture(scope="module")
def f1_on_unseen_weaves():
    seen, unseen = fabrics(range(40), "plain"), fabrics(range(100, 124), "twill") + fabrics(range(200, 224), "denim")

    def f1(detector, way):
        alpha = tune_alpha(evidence_of(seen, detector, way), 4, Gains()).alpha
        return 1 - sum(evidence_of(unseen, detector, way).errors(alpha))

    return f1


@pytest.mark.parametrize("way", Direction)
def test_tuned_on_plain_weave_it_finds_faint_streaks_in_twills(f1_on_unseen_weaves, way):
    assert f1_on_unseen_weaves(Detector(), way) >= 0.75


@pytest.mark.parametrize("stages", [["dsfe"], ["nnms"], ["lfoa", "lowess"]], ids="+".join)
def test_without_a_stage_it_does_much_worse(f1_on_unseen_weaves, stages):
    without = Detector(**dict.fromkeys(stages, False))
    assert f1_on_unseen_weaves(without, Direction.WARP) < f1_on_unseen_weaves(Detector(), Direction.WARP) - 0.2


def test_lfoa_alone_makes_up_for_the_lamp(f1_on_unseen_weaves):
    relit, unlit = (f1_on_unseen_weaves(Detector(lowess=False, lfoa=on), Direction.WARP) for on in (True, False))
    assert relit > unlit + 0.3


@pytest.fixture
def crossed():
    """Grain with a dark warp streak at x = 200–210 and a bright weft streak at y = 90–98."""
    pixels = np.random.default_rng(0).normal(120, 8, (240, 400))
    pixels[:, 200:210] -= 12
    pixels[90:98] += 12
    return pixels.astype(np.uint8)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_streaks_are_boxed_to_the_pixel_in_any_layout(crossed, channels):
    pixels = np.dstack([crossed] * channels)
    if channels in (2, 4):
        pixels[..., -1] = 255
    warp, weft = detect(pixels, STRICT)
    np.testing.assert_allclose(warp.boxes, [[200, 0, 10, 240]], atol=1)
    np.testing.assert_allclose(weft.boxes, [[0, 90, 400, 8]], atol=1)


def test_boxes_keep_their_place_past_margins_a_border_and_a_longer_step(crossed):
    framed = np.pad(crossed, ((30, 0), (500, 70)), constant_values=255)
    warp, weft = detect(framed, replace(STRICT, border=11, step=2))
    np.testing.assert_allclose(warp.boxes, [[700, 38, 10, 232]], atol=1)
    np.testing.assert_allclose(weft.boxes, [[508, 120, 384, 8]], atol=1)


def test_the_stronger_streak_is_the_more_confident_unless_outlier_index_is_off(crossed):
    crossed[:, 60:70] -= 20
    warp, _ = detect(crossed, STRICT)
    assert warp.boxes[:, 0] == pytest.approx([60, 200], abs=1)
    assert 1 > warp.scores[0] > warp.scores[1] > 0
    assert detect(crossed, replace(STRICT, outlier_index=False))[0].scores.tolist() == [1, 1]


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_has_no_streaks(level):
    assert [len(found.boxes) for found in detect(np.full((90, 300), level, np.uint8), Detector())] == [0, 0]


def test_a_mark_on_a_flat_frame_is_found():
    pixels = np.full((90, 300), 128, np.uint8)
    pixels[:, 100:108] = 100
    np.testing.assert_allclose(detect(pixels, Detector())[0].boxes, [[100, 0, 8, 90]], atol=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (12, 13), (33, 4096)])
@pytest.mark.parametrize("options", [{}, {"border": 40}, {"subspace": 110, "step": 110}, {"least_span": 0}])
def test_any_size_gives_boxes_inside_the_frame(shape, options):
    pixels = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    for found in detect(pixels, Detector(alphas=(1, 1), **options)):
        assert (found.boxes[:, :2] >= 0).all()
        assert (found.boxes[:, 2:] > 0).all()
        assert (found.boxes[:, :2] + found.boxes[:, 2:] <= shape[::-1]).all()
        assert ((found.scores >= 0) & (found.scores <= 1)).all()


def test_a_drawing_frames_warp_in_green_and_weft_in_blue(crossed):
    canvas = np.asarray(drawn(Image.fromarray(crossed), detect(crossed, STRICT)))
    assert [0x00, 0xE0, 0x50] in canvas[200, 194:200].tolist()
    assert [0x20, 0x90, 0xFF] in canvas[84:90, 350].tolist()
