"""A version's statistics as the charts of its page."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.reports import charts
from flawboard_eval.reports.charts import Series

SHARES = {
    "small": "Small: under 32 × 32 pixels",
    "tiny_in_frame": "Under 0.5% of the image",
    "overlapping": "Overlapping another",
    "border": "Touching the border",
    "proximal": "Within one pixel of the border",
}
MEASURES = {
    "box_area": "Box area",
    "relative_area": "Relative area",
    "aspect_ratio": "Aspect ratio",
    "brightness": "Brightness",
    "contrast": "Contrast",
}


def by_pair(tests: list[dict[str, Any]]) -> list[tuple[tuple[str, ...], list[dict[str, Any] | None]]]:
    found = {(tuple(test["splits"]), test["measure"]): test for test in tests}
    return [
        (pair, [found.get((pair, measure)) for measure in MEASURES])
        for pair in dict.fromkeys(pair for pair, _ in found)
    ]


def laid_out(splits: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Splits whose labels are hidden or unknown have no part in this."""
    labelled = {name: its for name, its in splits.items() if its.get("defective") or its.get("defect_free")}
    located = {name: its for name, its in labelled.items() if its["defects"]}
    if not labelled:
        return {}
    counted = "defects" if located else "images"
    classes = [
        {"name": under(rows[0]["subset"], rows[0]["name"]), "counts": [row[counted] for row in rows]}
        for rows in zip(*(its["classes"] for its in labelled.values()), strict=True)
    ]
    return {
        "names": list(labelled),
        "counted": counted,
        "classes": classes,
        "most": max((count for row in classes for count in row["counts"]), default=0) or 1,
        "shares": [
            (label, [its["shares"][key] for its in labelled.values()]) for key, label in SHARES.items() if located
        ],
        "charts": _histograms(located),
        "heat_maps": [
            {"name": name, "aspect": its["aspect"], "png": _heat(its["heat_map"])} for name, its in located.items()
        ],
    }


def _histograms(splits: Mapping[str, Mapping[str, Any]]) -> list[dict[str, str]]:
    def as_shares(name: str, labels: list[str], counts: list[int]) -> Series:
        return Series(name, tuple(labels), tuple(100 * count / (sum(counts) or 1) for count in counts))

    per_image, coverage = [], []
    for name, its in splits.items():
        last = len(its["defects_per_image"]) - 1
        per_image.append(as_shares(name, [*map(str, range(last)), f"{last}+"], its["defects_per_image"]))
        coverage.append(
            as_shares(name, [f"{100 * edge:g}" for edge in its["coverage"]["edges"][1:]], its["coverage"]["images"])
        )
    if not splits:
        return []
    return [
        {"title": "Defects per image", "svg": charts.bars(tuple(per_image), "Defects", "% of images")},
        {
            "title": "Coverage",
            "svg": charts.bars(tuple(coverage), "% of the image inside boxes, up to", "% of defective images"),
        },
    ]


def _heat(counts: list[list[int]]) -> str:
    heat = np.array(counts) / (np.max(counts) or 1)
    pixels = np.stack([np.full_like(heat, level) for level in (99, 102, 241)] + [255 * heat], axis=2)
    return base64.b64encode(as_png(Image.fromarray(pixels.astype(np.uint8)))).decode()
