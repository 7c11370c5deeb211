"""The texture-adaptive detector against decoding the frame that it looks at."""

from collections.abc import Iterator

import imagecodecs
import numpy as np

from benchmarks.measure import Bench, Row, best_of
from flawboard_eval.io.photos import as_jpeg, decode_photo
from flawboard_eval.synthetic.fabric import BROKEN_WARP, BROKEN_WEFT, CLASSES, weave
from flawboard_workers.baselines.texture.detector import Detector, Direction, detect

RUNS = 30


def run(bench: Bench) -> Iterator[Row]:
    frame, instances = weave(bench.seed, 1920, 1080, defects=(BROKEN_WARP, BROKEN_WEFT), contrast=(0.12, 0.16))
    jpeg = as_jpeg(frame)
    pixels = np.asarray(decode_photo(jpeg, "frame"))
    seconds, found = best_of(RUNS, lambda: detect(pixels, Detector()))
    for way, name in zip(Direction, (BROKEN_WARP, BROKEN_WEFT), strict=True):
        box = next(instance.box for instance in instances if CLASSES[instance.category] == name)
        if not (np.abs(found[way].boxes[:1, way] - box[way]) < box[way + 2]).any():
            raise SystemExit(f"The texture-adaptive detector missed the {name} at {box}.")
    by_pillow, _ = best_of(RUNS, lambda: decode_photo(jpeg, "frame"))
    by_imagecodecs, _ = best_of(RUNS, lambda: imagecodecs.jpeg8_decode(jpeg))
    decoding = min(by_pillow, by_imagecodecs)
    work, against = "Texture-adaptive detector, 1920×1080 RGB", "decoding its JPEG (the faster of two decoders)"
    yield Row(work, 1000 * seconds, against, 1000 * decoding, 0.5, 1, unit="ms")
