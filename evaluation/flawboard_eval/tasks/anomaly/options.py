"""What an anomaly track may set."""

from typing import Annotated, ClassVar

from msgspec import Meta

from flawboard_eval.scoring.options import EscapeTarget, Options


class AnomalyOptions(Options, frozen=True):
    about_files: ClassVar[tuple[str, ...]] = ("small_maps",)

    escape_target: EscapeTarget = 0.01
    small_maps: Annotated[
        bool,
        Meta(description="Anomaly maps may be smaller than their images. They are stretched over them bilinearly."),
    ] = False


def takes_small_maps(options: Options) -> bool:
    return isinstance(options, AnomalyOptions) and options.small_maps
