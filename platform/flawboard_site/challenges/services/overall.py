"""The rules of the overall board's setting. Callers hold the challenge's lock, or the track's, and save."""

import math

import msgspec

from flawboard_eval.refusals import Refused, some
from flawboard_site.challenges.models import Challenge, SwitchTarget, Track, mean_rank_in
from flawboard_site.challenges.overall import Overall, OverallInput, Rule, overall_is_published, overall_of
from flawboard_site.web.errors import Denied


def set_overall(challenge: Challenge, data: OverallInput | None) -> None:
    wanted = Overall(Rule(data.rule), list(dict.fromkeys(data.tracks)), data.weights) if data and data.rule else None
    if wanted == overall_of(challenge):
        return
    if overall_is_published(challenge):
        raise Denied("The final overall board is published, so it keeps its rule, its tracks and their weights.")
    tracks = {track.slug: track for track in challenge.tracks.all()}
    if wanted and (unknown := set(wanted.named_tracks) - set(tracks)):
        known = some(tracks, 20) or "none yet"
        raise Refused(f"The overall board names {some(sorted(unknown))}, which is no track. The tracks are: {known}.")
    if wanted and len(set(wanted.named_tracks)) == 1:
        raise Refused("Name every track that counts in the overall board, and at least two.")
    challenge.overall = msgspec.to_builtins(wanted)
    for track in tracks.values():
        require_score(track, track.present_target())
        require_score(track, track.target)


def require_score(track: Track, target: SwitchTarget) -> None:
    """A weighted mean needs a score with a worst value, which a team gets for skipping the track."""
    overall = overall_of(track.challenge)
    if overall is None or overall.rule != Rule.WEIGHTED_MEAN or not overall.counts(track):
        return
    cure = "Rank the track by another metric, or make the overall board a mean rank first."
    if mean_rank_in(target.options):
        raise Refused(f"{track.slug} ranks by a mean rank, so it has no score for the overall weighted mean. {cure}")
    metric = track.metrics.get(target.metric)
    if metric and not math.isfinite(metric.highest - metric.lowest):
        raise Refused(f"{metric.label} of {track.slug} has no bound, so it could outweigh every other track. {cure}")


def require_not_named(track: Track) -> None:
    overall = overall_of(track.challenge)
    if overall and track.slug in overall.named_tracks:
        raise Denied(f"{track.title} counts in the overall board. Take it off under “Edit the challenge” first.")


def keep_final_tracks(challenge: Challenge) -> None:
    """A track that is added after the end must not rewrite the final overall board."""
    overall = overall_of(challenge)
    if overall and not overall.named_tracks and overall_is_published(challenge):
        slugs = list(challenge.tracks.values_list("slug", flat=True))
        challenge.overall = msgspec.to_builtins(Overall(overall.rule, slugs))
        challenge.save(update_fields=["overall"])
