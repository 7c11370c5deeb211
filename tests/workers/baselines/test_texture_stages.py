import math

import numpy as np
import pytest
from PIL import Image

from flawboard_workers.baselines.texture.confidence import DispersionCurve, dispersion, outlier_index
from flawboard_workers.baselines.texture.detector import Candidates
from flawboard_workers.baselines.texture.light import light_field, relit
from flawboard_workers.baselines.texture.lowess import lowess, trend
from flawboard_workers.baselines.texture.margins import FRINGE, cloth_window
from flawboard_workers.baselines.texture.outliers import extents, in_mean_residuals, suppress_nearby
from flawboard_workers.baselines.texture.profiles import line_means, slide
from flawboard_workers.baselines.texture.tuning import Evidence, Gains, gather_evidence, tune_alpha


def noise(*shape):
    return np.random.default_rng(0).integers(60, 200, shape, np.uint8)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_line_means_are_those_of_the_hsv_value_channel(mode):
    photo = Image.fromarray(noise(40, 67, 4)).convert(mode)
    value = np.asarray(photo.convert("RGB").convert("HSV"))[3:38, 5:60, 2]
    down, along = line_means(np.atleast_3d(photo), slice(3, 38), slice(5, 60))
    np.testing.assert_allclose(down, value.mean(axis=0))
    np.testing.assert_allclose(along, value.mean(axis=1))


def test_subspaces_slide_by_the_step_and_never_cross_the_edge():
    profile = slide(np.array([0.0, 3, 6, 0, 0, 9, 3, 50]), first_line=10, subspace=2, step=2)
    assert profile.brightness.tolist() == [3, 2, 4]
    assert profile.centres.tolist() == [11.5, 13.5, 15.5]


def test_an_off_centre_lamp_is_located_and_undone_without_losing_a_streak():
    lamp = 200 / (1 + ((np.arange(1000) - 730) / 600) ** 2)
    assert light_field(lamp).argmax() == 730
    np.testing.assert_allclose(relit(lamp), 200)
    lamp[100:105] *= 0.9
    assert relit(lamp)[[95, 102, 730]] == pytest.approx([200, 180, 200], abs=0.6)


@pytest.mark.parametrize("refits", [0, 3])
@pytest.mark.parametrize(("length", "frac"), [(1916, 0.05), (1076, 0.05), (301, 0.2), (40, 1.0)])
def test_lowess_agrees_with_statsmodels(length, frac, refits):
    oracle = pytest.importorskip("statsmodels.nonparametric.smoothers_lowess").lowess
    random, places = np.random.default_rng(length), np.arange(length, dtype=float)
    values = 120 + 20 * np.sin(places / 90) + random.standard_t(3, length)
    values[length // 3 :][:5] -= 25
    expected = oracle(values, places, frac=frac, it=refits, return_sorted=False)
    np.testing.assert_allclose(lowess(values, int(frac * length), refits), expected, rtol=0, atol=1e-8)


def test_the_trend_passes_under_a_streak_that_swamps_a_plain_first_fit():
    ground = np.linspace(100, 130, 400)
    values = ground + np.random.default_rng(0).normal(0, 0.2, 400)
    values[200:224] -= 60
    assert np.abs(trend(values, 54) - ground).max() < 0.3
    assert np.abs(lowess(values, 54) - ground).max() > 10


def test_residuals_are_measured_in_their_mean_size_unless_that_is_only_rounding():
    assert in_mean_residuals(np.array([1.0, -1, 0, -6])).tolist() == [0.5, -0.5, 0, -3]
    assert in_mean_residuals(np.array([0, 0, 0, 1e-9])).max() < 1e-6


def test_an_outlier_extends_to_half_its_height_or_to_the_end():
    residuals = np.array([0.0, -2, -6, -8, -4, 1, 6, 8])
    assert extents(residuals, np.array([3, 7])).tolist() == [[1.5, 4], [5.6, 7]]


def test_nnms_drops_neighbours_and_shoulders_but_keeps_a_separate_outlier():
    residuals = np.zeros(40)
    residuals[10:20] = 3  # A shoulder, whose own extent spans the peak.
    residuals[[10, 8, 30]] = 9, -5, 4
    peaks = np.array([10, 8, 30, 19])
    assert suppress_nearby(peaks, extents(residuals, peaks), 40, 2).tolist() == [True, False, True, False]


def test_the_dispersion_score_rises_through_the_papers_three_pieces():
    scores = [DispersionCurve().score(variance) for variance in (0.0009, 0.0305, 0.06, 0.155, 0.25)]
    assert scores == pytest.approx([0, 0.45, 0.9 / (1 + math.exp(-2.95)), 0.95, 1])
    assert dispersion(np.array([0.0, -7, 0, 7])) == 0.25


def test_outlier_index_is_half_dispersion_and_half_saliency():
    saliency = [2 * math.exp(size) / (math.exp(4) + math.exp(size)) - 1 for size in (10, 5)]
    expected = [(0.55 + saliency[0]) / 2, (0.55 * math.exp(0.5) / math.e + saliency[1]) / 2]
    assert outlier_index(np.array([10.0, 5]), 0.0305, 4, DispersionCurve()) == pytest.approx(expected)
    assert outlier_index(np.array([5000.0]), 0, 4, DispersionCurve()).tolist() == [1]


def test_margins_of_two_shades_are_cut_past_a_ragged_edge():
    pixels = noise(200, 300, 3)
    pixels[:, :50] = pixels[:120, :56] = 255
    pixels[170:] = 0
    assert cloth_window(pixels) == (slice(0, 170 - FRINGE), slice(56 + FRINGE, 300))


def test_smooth_cloth_under_uneven_light_is_no_margin():
    pixels = np.tile(np.linspace(100, 120, 600).astype(np.uint8)[:, None], (80, 1, 1))
    assert cloth_window(pixels) == (slice(0, 80), slice(0, 600))


def test_a_label_is_claimed_once_by_its_strongest_candidate():
    boxes = np.array([[50.0, 0, 5, 100], [12, 0, 5, 100], [10, 0, 8, 100]])
    frames = [
        (Candidates(boxes, np.array([9.0, 6, 3]), 0, np.zeros((3, 3))), np.array([[10.0, 0, 8, 100], [80, 0, 8, 100]]))
    ]
    evidence = gather_evidence(frames, 0.05)
    assert evidence.correct.tolist() == [False, True, False]
    assert evidence.errors(5) == (1 / 4, 1 / 4)
    assert gather_evidence(frames, 0.9).correct.tolist() == [False, False, True]


@pytest.mark.parametrize("gap", [(2.2, 2.8), (9, 10)])
def test_tuning_moves_alpha_into_the_gap_between_noise_and_streaks(gap):
    strengths = np.concatenate([np.linspace(1, gap[0], 200), np.linspace(gap[1], gap[1] + 3, 10)])
    tuning = tune_alpha(Evidence(strengths, np.arange(210) >= 200, 10), 4, Gains())
    assert gap[0] <= tuning.alpha < gap[1]
    assert tuning.losses[0] > 0.2
    assert min(tuning.losses) == 0


def test_alpha_stays_when_there_is_nothing_to_find():
    assert tune_alpha(Evidence(np.array([5.0, 6]), np.zeros(2, bool), 0), 4, Gains()).alpha == 4
