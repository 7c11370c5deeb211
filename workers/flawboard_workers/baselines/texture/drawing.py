"""Draw the untuned detector's streaks on pictures: warp in green and weft in blue, each with its OutlierIndex."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from flawboard_eval.io.photos import decode_photo
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.texture.detector import Detector, Streaks, detect

COLOURS = ("#00e050", "#2090ff")  # By Direction.


def drawn(photo: Image.Image, found: list[Streaks]) -> Image.Image:
    canvas = photo.convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for colour, streaks in zip(COLOURS, found, strict=True):
        for (x, y, width, height), score in zip(streaks.boxes, streaks.scores, strict=True):
            outline = (x - 3, y - 3, x + width + 3, y + height + 3)
            pen.rectangle(outline, outline=colour, width=2)
            pen.text((x + width + 6 if height > width else x, y + 6), f"{score:.2f}", colour, font_size=20)
    return canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the drawings")
    parser.add_argument("--alpha", type=float, default=Detector.alphas[0])
    parser.add_argument("--border", type=int, default=Detector.border)
    given = parser.parse_args()
    detector = Detector(alphas=(given.alpha, given.alpha), border=given.border)
    given.out.mkdir(parents=True, exist_ok=True)
    for path in given.pictures:
        try:
            photo = decode_photo(path.read_bytes(), path)
        except (OSError, Refused) as error:
            raise SystemExit(str(error)) from error
        warp, weft = found = detect(np.asarray(photo), detector)
        drawn(photo, found).save(given.out / f"{path.stem}-streaks.jpg", quality=90)
        print(f"{path}: {len(warp.scores)} warp, {len(weft.scores)} weft")


if __name__ == "__main__":
    main()
