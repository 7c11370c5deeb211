from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE, TRACK
from flawboard_site.leaderboards import api
from flawboard_site.leaderboards.views import boards, comparisons, overviews, studies
from flawboard_site.submissions.scopes import SUBMISSION
from flawboard_site.web.api import api_view

urlpatterns = [
    path("", overviews.home, name="home"),
    path(CHALLENGE, overviews.overview, name="challenge"),
    path(f"{CHALLENGE}transfer/", studies.transfer, name="transfer"),
    path(f"{CHALLENGE}overall/", boards.overall, name="overall"),
    path(TRACK, boards.board, name="board"),
    path(f"{TRACK}insights/", studies.insights, name="insights"),
    path(f"{TRACK}suspects/", comparisons.suspects, name="suspects"),
    path(f"{SUBMISSION}compare/", comparisons.compare, name="compare"),
]

api_urlpatterns = [
    path(f"{CHALLENGE}transfer/", api_view(api.get_transfer), name="get_transfer"),
    path(f"{CHALLENGE}transfer/export/", api_view(api.export_transfer), name="export_transfer"),
    path(f"{CHALLENGE}overall/", api_view(api.get_overall), name="get_overall"),
    path(f"{CHALLENGE}overall/export/", api_view(api.export_overall), name="export_overall"),
    path(f"{TRACK}leaderboard/", api_view(api.get_board), name="get_board"),
    path(f"{TRACK}leaderboard/export/", api_view(api.export_board), name="export_board"),
    path(f"{TRACK}insights/", api_view(api.get_insights), name="get_insights"),
    path(f"{TRACK}suspects/", api_view(api.get_suspects), name="get_suspects"),
    path(f"{SUBMISSION}compare/", api_view(api.get_comparison), name="get_comparison"),
]
