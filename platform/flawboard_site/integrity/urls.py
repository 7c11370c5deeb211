from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE
from flawboard_site.integrity import api, views
from flawboard_site.web.api import api_view

urlpatterns = [path(f"{CHALLENGE}integrity/", views.integrity, name="integrity")]

api_urlpatterns = [path(f"{CHALLENGE}integrity/", api_view(api.get_integrity), name="get_integrity")]
