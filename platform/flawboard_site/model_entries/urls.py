from django.urls import path

from flawboard_site.challenges.scopes import TRACK
from flawboard_site.model_entries import api, views
from flawboard_site.model_entries.scopes import MODEL_RUN, MODEL_RUNS
from flawboard_site.submissions.scopes import SUBMISSION
from flawboard_site.web.api import api_view

urlpatterns = [
    path(f"{SUBMISSION}model/", views.AttachModelView.as_view(), name="attach_model"),
    path(f"{SUBMISSION}reproduce/", views.ReproduceView.as_view(), name="reproduce_submission"),
]

api_urlpatterns = [
    path(f"{TRACK}starter/", api_view(api.download_starter), name="download_starter"),
    path(f"{TRACK}runtime/", api_view(api.get_runtime), name="get_runtime"),
    path(MODEL_RUNS, api_view(api.list_model_runs), name="list_model_runs"),
    path(f"{MODEL_RUN}predictions/", api_view(api.download_run_predictions), name="download_run_predictions"),
    path(f"{MODEL_RUN}drawings/<int:drawing>/", api_view(api.get_drawing), name="get_drawing"),
    path(
        f"{SUBMISSION}model/", api_view(api.download_attached_model, api.attach_model), name="download_attached_model"
    ),
    path(f"{SUBMISSION}reproduce/", api_view(api.reproduce_submission), name="reproduce_submission"),
]
