from django.urls import path

from flawboard_site.challenges.scopes import TRACK
from flawboard_site.datasets.scopes import VERSION
from flawboard_site.mending import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path(f"{TRACK}suspects/decisions/", views.DecideView.as_view(), name="decide_suspect"),
    path(f"{TRACK}suspects/redrawn/", views.ImportRedrawnView.as_view(), name="import_redrawn"),
    path(f"{TRACK}suspects/draft/", views.MakeDraftView.as_view(), name="make_mended_draft"),
    path(f"{TRACK}take-up-version/", views.TakeUpView.as_view(), name="take_up_version"),
    path(f"{VERSION}boards/", views.boards, name="version_boards"),
]

api_urlpatterns = [
    path(f"{TRACK}suspects/decisions/", api_view(api.list_decisions, api.decide_suspect), name="list_decisions"),
    path(f"{TRACK}suspects/export/", api_view(api.export_suspects), name="export_suspects"),
    path(f"{TRACK}suspects/redrawn/", api_view(api.import_redrawn), name="import_redrawn"),
    path(f"{TRACK}suspects/draft/", api_view(api.make_mended_draft), name="make_mended_draft"),
    path(f"{TRACK}take-up-version/", api_view(api.take_up_version), name="take_up_version"),
    path(f"{VERSION}boards/", api_view(api.preview_boards), name="preview_boards"),
]
