"""How a track scores, as `flawboard download` saves it beside the data. The light client loads this module."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from flawboard_eval.io.names import DOWNLOAD_RECORDS

FILE = f"{DOWNLOAD_RECORDS}/track.json"


@dataclass(frozen=True, kw_only=True)
class SavedTrack:
    slug: str  # challenge/track
    task: str
    options: dict[str, object]
    metric: str  # The key of the one that ranks.
    dataset: str
    version: int
    withheld: list[str] = field(default_factory=list)  # The splits whose images teams do not get.

    def save(self, folder: Path) -> None:
        file = folder / FILE
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(asdict(self), indent=2))
