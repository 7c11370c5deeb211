"""The site on a thread of the test's own process, so that a test can set a scene, count requests, and undo both."""

import sqlite3
import threading
from contextlib import closing

from django.core.cache import caches
from django.core.servers.basehttp import ThreadedWSGIServer
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.test.testcases import QuietWSGIRequestHandler

from tests.services import until

PATIENCE = 120  # Seconds.


class CountPerformances:
    """The last middleware. It sees only the requests that are about to reach their view."""

    paths = []

    def __init__(self, respond):
        self.respond = respond

    def __call__(self, request):
        return self.respond(request)

    def process_view(self, request, *view):
        if request.method == "POST" and not request.path.startswith("/api/"):
            self.paths.append(request.path)


class LiveSite:
    def __init__(self):
        self.application = get_wsgi_application()
        self.server = ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler)
        self.server.set_app(self.answer)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.answers = []  # The status of each form that was sent.
        self.holds_first_answer = False
        self.sent_again = threading.Event()
        self.under_way = []
        self.saved = sqlite3.connect(":memory:")
        self.save()

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.server.shutdown()
        self.server.server_close()
        self.settle()
        self.saved.close()

    def answer(self, environ, start_response):
        """A slow site is what makes people click again, so a form's first answer can be held back until they have."""
        self.under_way.append(environ)
        try:
            with closing(self.application(environ, start_response)) as response:
                content = b"".join(response)
            if environ["REQUEST_METHOD"] == "POST" and not environ["PATH_INFO"].startswith("/api/"):
                self.answers.append(response.status_code)
                if len(self.answers) > 1:
                    self.sent_again.set()
                elif self.holds_first_answer:
                    self.sent_again.wait(PATIENCE)
            return [content]
        finally:
            self.under_way.remove(environ)

    def settle(self):
        self.sent_again.set()
        until(lambda: not self.under_way, "the last requests", pause=0.01)

    def save(self):
        connection.ensure_connection()
        connection.connection.backup(self.saved)

    def restore(self):
        """Back to the rows that were saved."""
        self.settle()
        self.saved.backup(connection.connection)
        for cache in caches.all():
            cache.clear()
        self.answers.clear()
        self.holds_first_answer = False
        self.sent_again.clear()
