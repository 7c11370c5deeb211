import matplotlib.backends.backend_svg
import matplotlib.figure  # noqa: F401 - loaded once here, instead of in each process during its first chart.
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

import flawboard_site
from flawboard_site.files.chunked_bodies import with_measured_bodies

flawboard_site.setup()
application = with_measured_bodies(get_wsgi_application())
reverse("home")  # Loads every view now, once, instead of in each process during its first request.
