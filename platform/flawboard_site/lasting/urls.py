from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE, PHASE
from flawboard_site.lasting import api, views
from flawboard_site.lasting.scopes import ENTRY, FROZEN_BOARD, FROZEN_OVERALL
from flawboard_site.web.api import api_view

urlpatterns = [
    path(f"{CHALLENGE}benchmark/", views.benchmark, name="benchmark"),
    path(f"{CHALLENGE}benchmark/open/", views.OpenBenchmarkView.as_view(), name="open_benchmark"),
    path(f"{PHASE}close/", views.CloseBenchmarkView.as_view(), name="close_benchmark"),
    path(FROZEN_BOARD, views.frozen_board, name="frozen_board"),
    path(f"{FROZEN_BOARD}badge.svg", views.frozen_board_badge, name="frozen_board_badge"),
    path(FROZEN_OVERALL, views.frozen_overall, name="frozen_overall"),
    path(f"{FROZEN_OVERALL}badge.svg", views.frozen_overall_badge, name="frozen_overall_badge"),
    path(ENTRY, views.entry_record, name="entry_record"),
    path(f"{ENTRY}badge-<int:result>.svg", views.entry_badge, name="entry_badge"),
]

api_urlpatterns = [
    path(f"{CHALLENGE}benchmark/open/", api_view(api.open_benchmark), name="open_benchmark"),
    path(f"{CHALLENGE}archive/", api_view(api.download_archive), name="download_archive"),
    path(f"{PHASE}close/", api_view(api.close_benchmark), name="close_benchmark"),
    path(FROZEN_BOARD, api_view(api.get_frozen_board), name="get_frozen_board"),
    path(FROZEN_OVERALL, api_view(api.get_frozen_overall), name="get_frozen_overall"),
    path(ENTRY, api_view(api.get_entry_record), name="get_entry_record"),
]
