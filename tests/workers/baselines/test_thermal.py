import numpy as np
import pytest

from flawboard_workers.baselines.data.thermal import thermofreq, with_noise, with_occlusion


def by_the_equations(f, t):
    """Equations 1 to 5 as plain sums, with the frequencies numbered around the centre."""
    rows, columns = f.shape
    x, y = np.meshgrid(np.arange(rows), np.arange(columns), indexing="ij")
    g = np.zeros(f.shape, complex)
    for u in range(-(rows // 2), rows - rows // 2):
        for v in range(-(columns // 2), columns - columns // 2):
            wave = np.exp(2j * np.pi * (u * x / rows + v * y / columns))
            g += (f / wave).sum() * (np.sqrt(u**2 + v**2) > t) * wave / f.size
    return (g.real - g.real.min()) / (g.real.max() - g.real.min()) * 255


@pytest.mark.parametrize("shape", [(24, 32), (21, 27), (49, 10)])
@pytest.mark.parametrize("t", [0.5, 1, 5, 10])
def test_thermofreq_agrees_with_a_direct_fourier_transform(shape, t):
    frame = np.random.default_rng(0).uniform(7000, 8000, shape).astype(np.float32)
    np.testing.assert_allclose(thermofreq(frame, t), by_the_equations(frame.astype(float), t), atol=1e-3)


def test_thermofreq_at_zero_is_off():
    frame = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert thermofreq(frame, 0).tolist() == frame.tolist()


def test_thermofreq_makes_no_pattern_of_a_flat_frame():
    assert not thermofreq(np.full((21, 27), 293.15, np.float32), 1).any()


def test_noise_is_uniform_between_zero_and_its_limit():
    added = with_noise(np.full((200, 200), 20, np.float32), 0.1, np.random.default_rng(0)) - 20
    assert np.quantile(added, [0, 0.25, 0.5, 1]) == pytest.approx([0, 0.025, 0.05, 0.1], abs=1e-3)


def test_occlusion_covers_a_tenth_to_a_fifth_with_the_extremes():
    frame = np.full((64, 96), 5, np.float32)
    frame[0, :2] = 1, 9
    results = [with_occlusion(frame, np.random.default_rng(seed)) for seed in range(200)]
    shares = [(result != 5).mean() for result in results]
    assert 0.1 <= min(shares) < 0.12
    assert 0.17 < max(shares) <= 0.2
    assert {value for result in results for value in result[result != frame].tolist()} == {1, 9}
    assert (frame != 5).sum() == 2
