from flawboard_site.events.types import EventType
from flawboard_site.winners.models import Award, MaterialsRequest

MATERIALS_REQUESTED = EventType[MaterialsRequest]("materials.requested", "Ask a team for materials")
REQUEST_WITHDRAWN = EventType[MaterialsRequest]("materials.withdrawn", "Withdraw a request for materials")
MATERIALS_DELIVERED = EventType[MaterialsRequest]("materials.delivered", "Deliver materials", audited=False)

# Until its board is published, an award tells a private rank. So only organizers may learn of these.
AWARD_GIVEN = EventType[Award]("award.given", "Give an award")
AWARD_TAKEN_BACK = EventType[Award]("award.taken_back", "Take an award back")
