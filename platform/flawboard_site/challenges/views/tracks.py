"""The forms for tracks, phases and reported figures."""

from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges import snapshots
from flawboard_site.challenges.api import tracks as api
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA
from flawboard_site.challenges.growth import successor_notice
from flawboard_site.challenges.models import Phase, Reported, Track
from flawboard_site.challenges.scopes import ChallengeScope, PhaseScope, ReportedScope, TrackScope
from flawboard_site.challenges.selectors import unfinished_phases_beside
from flawboard_site.challenges.snapshots import Snapshot
from flawboard_site.challenges.splits import open_labels_notice, serves
from flawboard_site.challenges.views.challenges import ManageFormView, dataset_choices
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.secrecy import releasing_obstacle
from flawboard_site.jobs.sandboxes import why_no_model_runs
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.forms import DependentChoices
from flawboard_site.web.scopes import Context


def _metric_choices(track: Track | None) -> DependentChoices:
    """Those of single classes depend on the dataset, so they are offered once the track has one."""
    subsets = track.version.subsets if track else ()
    by_task = {}
    for task in TASKS.values():
        in_use = track.metric if track and track.task == task.name else None  # An earlier release may have allowed it.
        metrics = task.metrics(subsets).values()
        by_task[task.name] = {metric.key: metric.label for metric in metrics if metric.ranks or metric.key == in_use}
    return DependentChoices(field="task", groups=by_task, default_label="The task's own")


def _sandbox_notice() -> str:
    problem = why_no_model_runs()
    return problem and f"**On a track of models, entries would wait.** {problem}"


class AddTrackView(ManageFormView[ChallengeScope, Track]):
    action = api.add_track
    button = "Add"

    def get_preface(self) -> str:
        return _sandbox_notice()

    def get_choices(self) -> Choices:
        datasets = dataset_choices(self.scope.viewer, self.scope.challenge)
        return {"dataset": datasets, "metric": _metric_choices(None)}


class EditTrackView(ManageFormView[TrackScope, Track]):
    action = api.edit_track

    def get_preface(self) -> str:
        return _sandbox_notice() if self.scope.track.runs_models else ""

    def get_initial(self) -> Snapshot:
        """With the settings of a switch that is under way, so that changing one back is an edit."""
        return {**snapshots.of_track(self.scope.track, self.scope.track.target), "same_board": False}

    def get_success_message(self, result: Track) -> str:
        return "" if result == self.scope.track else successor_notice(result)

    def get_choices(self) -> Choices:
        datasets = dataset_choices(self.scope.viewer, self.scope.challenge)
        return {"dataset": datasets, "metric": _metric_choices(self.scope.track)}


class DeleteTrackView(ManageFormView[TrackScope, None]):
    action = api.delete_track
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.track.title}


def _split_choices(track: Track) -> Choices:
    """The split that is usually ranked comes first."""
    splits = sorted(track.version.splits.all(), key=lambda split: split.name != track.version.ranked_split)
    return {
        "split": {split.name: f"{split.name} ({_openness(split)})" for split in splits if serves(split, track.task)}
    }


def _openness(split: Split) -> str:
    if split.released:
        return "labels are open: they were released"
    if not split.secret:
        return "labels are open: teams can download them"
    return "labels are open in another version" if open_labels_notice(split) else "hidden"


class AddPhaseView(ManageFormView[TrackScope, Phase]):
    action = api.add_phase
    button = "Add"

    def get_initial(self) -> Snapshot:
        return {"final_entries": Phase().final_entries, "daily_quota": DEFAULT_DAILY_QUOTA}

    def get_choices(self) -> Choices:
        return _split_choices(self.scope.track)


class EditPhaseView(ManageFormView[PhaseScope, Phase]):
    action = api.edit_phase

    def get_initial(self) -> Snapshot:
        return snapshots.of_phase(self.scope.phase)

    def get_choices(self) -> Choices:
        if self.scope.phase.permanent:
            return {name: {} for name in ("split", "opens_at", "closes_at", "final_entries", "publish_at_close")}
        return _split_choices(self.scope.track)


class ConfirmForPhaseView[Result](ManageFormView[PhaseScope, Result]):
    """What cannot be undone names its phase before it asks."""

    def get_context_data(self) -> Context:
        return {"subject": self.scope.phase.title}


class DeletePhaseView(ConfirmForPhaseView[None]):
    action = api.delete_phase
    button = "Delete"


class PublishPhaseView(ConfirmForPhaseView[Phase]):
    action = api.publish_phase
    template_name = "tracks/publish.html"
    button = "Publish"

    def get_context_data(self) -> Context:
        phase = self.scope.phase
        others = unfinished_phases_beside(phase, self.scope.viewer)
        return {**super().get_context_data(), "phase": phase, "others": others}

    def get_success_message(self, result: Phase) -> str:
        return f"The private board of {result.title} is published."

    def get_success_url(self, result: Phase) -> str:
        return result.get_absolute_url()


class ReleaseLabelsView(ConfirmForPhaseView[Phase]):
    action = api.release_labels
    template_name = "tracks/release.html"
    button = "Release"

    def get_context_data(self) -> Context:
        phase = self.scope.phase
        obstacle = releasing_obstacle(phase.split, self.scope.viewer) if phase.split.secret else ""
        return {**super().get_context_data(), "phase": phase, "obstacle": obstacle}

    def get_success_message(self, result: Phase) -> str:
        return f"The labels of the {result.split.name} split, which {result.title} was ranked on, are released."


class AddReportedView(ActionFormView[TrackScope, Reported]):
    action = api.add_reported
    button = "Add"

    def get_success_url(self, result: Reported) -> str:
        return self.scope.track.get_absolute_url()


class DeleteReportedView(ManageFormView[ReportedScope, None]):
    action = api.delete_reported
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.reported.method}
