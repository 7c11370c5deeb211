from flawboard_site.accounts.scopes import ViewerScope, any_organizer
from flawboard_site.jobs.selectors import Workload, current_workload
from flawboard_site.jobs.serializers import QueuesSerializer
from flawboard_site.web.actions import action


@action("GET", allow=any_organizer, gives=QueuesSerializer)
def get_queues(scope: ViewerScope) -> Workload:
    """See the queues and the workers."""
    return current_workload()
