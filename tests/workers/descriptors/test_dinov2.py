from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

pytest.importorskip("torch", reason="The `baselines` extra is not installed.")

from flawboard_workers.descriptors.dinov2 import descriptor

BOX = (60.0, 60.0, 80.0, 80.0)


def part(seed, shape):
    grain = np.random.default_rng(seed).integers(110, 170, (40, 40), np.uint8)
    image = Image.fromarray(grain).resize((200, 200), Image.Resampling.BICUBIC)
    getattr(ImageDraw.Draw(image), shape)((60, 60, 140, 140), fill=30, width=6)
    return image


def test_another_exposure_is_the_same_defect_and_another_defect_is_not():
    images = [part(0, "ellipse"), ImageEnhance.Brightness(part(0, "ellipse")).enhance(0.8), part(1, "line")]
    dinov2 = descriptor()
    with ThreadPoolExecutor(3) as pool:
        first, darker, other = (rows[0] for rows in pool.map(lambda image: dinov2.vectors(image, [BOX]), images))
    assert first @ first == pytest.approx(1, abs=1e-5)
    assert first @ darker > dinov2.similarity > first @ other
    np.testing.assert_allclose(dinov2.vectors(images[2], [BOX])[0], other, atol=1e-5)
