"""Django looks here. Each subject keeps its own models."""

import flawboard_site.accounts.models
import flawboard_site.authorization.models
import flawboard_site.baselines.models
import flawboard_site.challenges.models
import flawboard_site.datasets.models
import flawboard_site.discussions.models
import flawboard_site.events.models
import flawboard_site.files.models
import flawboard_site.integrity.models
import flawboard_site.jobs.models
import flawboard_site.lasting.models
import flawboard_site.leaderboards.models
import flawboard_site.mending.models
import flawboard_site.model_entries.models
import flawboard_site.notifications.models
import flawboard_site.submissions.models
import flawboard_site.teams.models
import flawboard_site.web.models
import flawboard_site.webhooks.models
import flawboard_site.winners.models  # noqa: F401
