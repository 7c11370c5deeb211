from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE
from flawboard_site.results_pack import api, views
from flawboard_site.web.api import api_view

urlpatterns = [path(f"{CHALLENGE}results-pack/", views.results_pack, name="results_pack")]

api_urlpatterns = [path(f"{CHALLENGE}results-pack/", api_view(api.download_results_pack), name="download_results_pack")]
