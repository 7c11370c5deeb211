"""The model run that a URL names."""

from functools import cached_property

from flawboard_site.model_entries.models import Drawing, ModelRun
from flawboard_site.model_entries.selectors import visible_runs
from flawboard_site.submissions.scopes import SUBMISSION, SubmissionScope

MODEL_RUNS = f"{SUBMISSION}model-runs/"
MODEL_RUN = f"{MODEL_RUNS}<int:model_run>/"


class ModelRunScope(SubmissionScope):
    @cached_property
    def run(self) -> ModelRun:
        visible = [run.pk for run in visible_runs(self.submission, self.viewer)]
        return self.get_or_404("model_run", ModelRun.objects.filter(pk__in=visible), pk=self.kwargs["model_run"])

    @cached_property
    def drawing(self) -> Drawing:
        return self.get_or_404("drawing", self.run.drawings, pk=self.kwargs["drawing"])
