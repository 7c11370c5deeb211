from django.urls import path

from flawboard_site.baselines import api, views
from flawboard_site.baselines.scopes import RUN, RUNS
from flawboard_site.challenges.scopes import TRACK
from flawboard_site.web.api import api_view

urlpatterns = [
    path(RUNS, views.run_list, name="baselines"),
    path(f"{RUNS}new/", views.StartRunView.as_view(), name="start_run"),
    path(RUN, views.run_detail, name="run"),
    path(f"{RUN}cancel/", views.CancelRunView.as_view(), name="cancel_run"),
    path(f"{TRACK}unchanged-entry/", views.EnterUnchangedView.as_view(), name="enter_unchanged"),
]

api_urlpatterns = [
    path("recipes/", api_view(api.list_recipes), name="list_recipes"),
    path(RUNS, api_view(api.list_runs, api.start_run), name="list_runs"),
    path(RUN, api_view(api.get_run), name="get_run"),
    path(f"{RUN}cancel/", api_view(api.cancel_run), name="cancel_run"),
    path(f"{TRACK}unchanged-entry/", api_view(api.enter_unchanged), name="enter_unchanged"),
]
