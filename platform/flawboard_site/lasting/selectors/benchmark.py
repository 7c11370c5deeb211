"""Where each track stands once its challenge is over: it can be kept open, or its labels released, but not both."""

from dataclasses import dataclass

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import ENDED, Challenge, Phase, Track
from flawboard_site.challenges.splits import open_labels_notice
from flawboard_site.datasets.models import Image, Split
from flawboard_site.datasets.secrecy import among


@dataclass(frozen=True)
class Outlook:
    track: Track
    final: Phase | None  # The last ordinary phase on a hidden split.
    permanent: Phase | None

    @property
    def has_open_labels(self) -> bool:
        return self.final is None or not self.final.split.secret or bool(open_labels_notice(self.final.split))

    @property
    def can_open(self) -> bool:
        """As far as this track goes. `opening_obstacle` looks at the whole challenge."""
        return self.permanent is None and not self.has_open_labels


def outlook_of(track: Track) -> Outlook:
    phases = list(track.phases.select_related("split__version__dataset"))
    hidden = [phase for phase in phases if phase.split.access == Split.Access.HIDDEN and not phase.permanent]
    permanent = next((phase for phase in phases if phase.permanent), None)
    return Outlook(track, hidden[-1] if hidden else None, permanent)


def outlooks_of(challenge: Challenge) -> list[Outlook]:
    return [outlook_of(track) for track in challenge.tracks.all()]


def finals_to_continue(outlooks: list[Outlook]) -> list[Phase]:
    return [outlook.final for outlook in outlooks if outlook.final and outlook.can_open]


def opening_obstacle(challenge: Challenge, outlooks: list[Outlook], viewer: Viewer) -> str:
    """Why permanent phases cannot open now, or nothing."""
    finals = finals_to_continue(outlooks)
    if not finals:
        return "No track is left to keep open. A track needs labels that are still hidden, and is kept open only once."
    for phase in Phase.objects.filter(track__challenge=challenge, permanent=False).select_related("track"):
        if phase.state != "closed":
            return f"The challenge is not over: “{phase.title}” of {phase.track.title} is {phase.state}."
    for final in finals:
        if not final.published_at:
            return f"Publish the private board of “{final.title}” in {final.track.title} first."
    for split in dict.fromkeys(final.split for final in finals):
        if running := _running_phase_on(split):
            other = running.track.challenge
            name = other.title if visible_challenges(viewer).contains(other) else "A challenge that you cannot see"
            return (
                f"{name} is still running on images of the {split.name} split, and its teams could get "
                "more scores here than its quota allows. Wait until its phase has closed."
            )
    return ""


def _running_phase_on(split: Split) -> Phase | None:
    """In any challenge and any dataset, on some of the same hidden images."""
    identities = dict(split.images.values_list("visible", "identity"))
    phases = Phase.objects.filter(permanent=False, split__access=Split.Access.HIDDEN).exclude(ENDED)
    for phase in phases.exclude(track__challenge__visibility=Challenge.Visibility.DRAFT):
        if phase.state != "closed" and among(identities, Image.objects.filter(split=phase.split_id)):
            return phase
    return None
