from django.urls import URLPattern, path

from flawboard_eval import __version__, versions
from flawboard_site.client_wheel import views

urlpatterns = [
    path(versions.wheel_path(__version__), views.download_wheel, name="client_wheel"),
]

api_urlpatterns: list[URLPattern] = []
