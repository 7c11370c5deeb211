"""The training run that a URL names."""

from functools import cached_property

from flawboard_site.baselines.models import Run
from flawboard_site.baselines.selectors import runs_on
from flawboard_site.challenges.scopes import TRACK, TrackScope

RUNS = f"{TRACK}runs/"
RUN = f"{RUNS}<int:run>/"


class RunScope(TrackScope):
    @cached_property
    def run(self) -> Run:
        return self.get_or_404("run", runs_on(self.track), pk=self.kwargs["run"])
