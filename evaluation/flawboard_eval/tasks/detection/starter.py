"""The starter entries of box and mask tracks."""

from flawboard_eval.scoring.starters import Starter

_ONE_DETECTION = """
    odd = oddness(image)
    height, width = odd.shape
    y, x = np.unravel_index(odd.argmax(), odd.shape)
    left, top, right, bottom = max(x - 16, 0), max(y - 16, 0), min(x + 16, width), min(y + 16, height)
    # One entry in each list for each detection. Keep scores down to 0.001, since they add to AP."""

BOX = Starter(f"""{_ONE_DETECTION}
    return {{
        "boxes": [[left, top, right, bottom]],  # In the image's pixels.
        "scores": [odd[y, x]],
        "labels": classes[:1],  # Names or ids.
    }}
""")

MASK = Starter(f"""{_ONE_DETECTION}
    return {{
        "masks": [odd[top:bottom, left:right] >= odd[y, x] / 2],
        "offsets": [[left, top]],  # Where each mask begins. Without them, each mask is (H, W).
        "scores": [odd[y, x]],
        "labels": classes[:1],  # Names or ids.
    }}
""")
