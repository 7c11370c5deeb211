"""The descriptors with which an audit finds look-alike defects, by name."""

from importlib.util import find_spec

from flawboard_eval.datasets.audit.descriptors import LIGHT, Descriptor
from flawboard_eval.refusals import Refused


def descriptor_named(name: str | None) -> Descriptor:
    if name != "dinov2":
        return LIGHT
    if not find_spec("transformers"):
        raise Refused("The DINOv2 descriptor needs the baselines extra. Install it with `make baselines`.")
    from flawboard_workers.descriptors import dinov2

    return dinov2.descriptor()
