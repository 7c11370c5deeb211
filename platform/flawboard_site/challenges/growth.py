"""Whether a version would score a track's entries on images that they never saw."""

from flawboard_eval.datasets.model import DECOY
from flawboard_site.challenges.models import Phase, SwitchTarget, Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.splits import scorable_split
from flawboard_site.datasets.models import Split, Version


def count_new_images(track: Track, version: Version, target: SwitchTarget) -> int:
    """Those to be scored, on the splits of the phases that have entries."""
    count = 0
    for old in {phase.split for phase in track.phases.select_related("split") if _has_entries(phase)}:
        new = scorable_split(version, old.name, track.task, target)
        count += _unknown_images(old, ScoringConfig(new, track.task, target.metric, target.options))
    return count


def _has_entries(phase: Phase) -> bool:
    submission = phase.submissions.model  # Its subject lies above this one.
    return phase.submissions.filter(purpose=submission.Purpose.ENTRY, status__in=submission.COUNTED).exists()


def _unknown_images(old: Split, config: ScoringConfig) -> int:
    """An image is known by its id or by its picture, since a subset that is left alone loses its name."""
    known = set(old.images.values_list("subset", "public_id"))
    pictures = set(old.images.values_list("visible", flat=True))
    scored = config.split.images.filter(subset__in=config.subset_names).exclude(part=DECOY)
    rows = scored.values_list("subset", "public_id", "visible")
    return sum((subset, public_id) not in known and picture not in pictures for subset, public_id, picture in rows)


def successor_slug(track: Track, version: Version) -> str:
    return f"{track.slug.removesuffix(f'-v{track.version.number}')[:42]}-v{version.number}"


def successor_title(track: Track, version: Version) -> str:
    title = track.title.removesuffix(f", version {track.version.number}")[:180]
    return f"{title}, version {version.number}"


def successor_of(track: Track, version: Version) -> Track | None:
    """The track that this version got in place of that one."""
    alike = track.challenge.tracks.filter(task=track.task, version__dataset=version.dataset_id)
    return alike.exclude(pk=track.pk).filter(slug=successor_slug(track, version)).first()


def successor_notice(successor: Track) -> str:
    """For the organizer who opened it."""
    return (
        f"The test set has grown, so the entries stay on their board, and “{successor.title}” is a new track. "
        "Any open or upcoming phase of the old track was paused, with an announcement to the teams."
    )
