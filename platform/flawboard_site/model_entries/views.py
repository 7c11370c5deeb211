"""The forms for reproducing an entry. A model's runs are part of its submission's page."""

from collections.abc import Mapping

from flawboard_site.jobs.sandboxes import why_no_model_runs
from flawboard_site.model_entries import api
from flawboard_site.model_entries.reproducing import DEFAULT_TOLERANCE
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.submissions.views.submissions import SubmissionFormView
from flawboard_site.web.form_views import Choices


class AttachModelView(SubmissionFormView[SubmissionScope]):
    action = api.attach_model
    button = "Attach"

    def get_choices(self) -> Choices:
        return {"file": {}}  # A browser sends it as an upload.


class ReproduceView(SubmissionFormView[SubmissionScope]):
    action = api.reproduce_submission
    button = "Run it"

    def get_initial(self) -> Mapping[str, object]:
        return {"tolerance": DEFAULT_TOLERANCE}

    def get_preface(self) -> str:
        return why_no_model_runs()
