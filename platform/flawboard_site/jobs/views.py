from django.db import Error
from django.http import HttpRequest, JsonResponse

from flawboard_site.accounts.scopes import ViewerScope, any_organizer
from flawboard_site.jobs.queue import SCORE, live_workers
from flawboard_site.jobs.selectors import current_workload
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page


def healthz(request: HttpRequest) -> JsonResponse:
    """200 once a submission would be scored at once. With `?web`, as soon as the site has its database."""
    try:
        scoring = any(worker.ready and SCORE.queue in worker.queues for worker in live_workers())
    except Error:
        return JsonResponse({"database": False, "scoring": False}, status=503)
    return JsonResponse({"database": True, "scoring": scoring}, status=200 if scoring or "web" in request.GET else 503)


@page("queues.html", allow=any_organizer)
def queues(scope: ViewerScope) -> Context:
    workload = current_workload()
    return {"queues": workload.queues, "workers": workload.workers, "faults": workload.faults}
