"""What happens to registrations and teams. Most of what participants do stays out of the audit log."""

from dataclasses import dataclass

from flawboard_site.challenges.models import Registration
from flawboard_site.events.types import EventType, Subject
from flawboard_site.teams.models import Grant, Team


@dataclass(frozen=True)
class Move:
    """People go from one team to another. The challenge and the teams are locked."""

    source: Team
    destination: Team

    def event_subject(self) -> Subject:
        return self.destination.event_subject().with_names(former_team=self.source.name)


@dataclass(frozen=True)
class Departure:
    """Someone is deleting their account. These are the teams that they were ever in, locked and under new names."""

    registration: Registration
    teams: list[Team]

    def event_subject(self) -> Subject:
        return self.registration.event_subject()


REGISTERED = EventType[Registration]("registration.created", "Join the challenge", audited=False)
RULES_ACCEPTED = EventType[Registration]("registration.rules_accepted", "Accept the changed rules", audited=False)
ANSWERS_CHANGED = EventType[Registration]("registration.answers_changed", "Change what one shares", audited=False)
ADMITTED_BY_TEAM = EventType[Team]("registration.admitted_by_team", "Enter the challenge by a team's link")
REGISTRATION_DECIDED = EventType[Registration]("registration.decided", "Approve or decline a registration")

TEAM_STARTED = EventType[Team]("team.started", "Start a team", audited=False)
TEAM_RENAMED = EventType[Team]("team.renamed", "Rename a team", audited=False)
TEAM_JOINED = EventType[Move]("team.joined", "Join a team", audited=False)  # The source is deleted afterwards.
TEAMS_MERGED = EventType[Move]("team.merged", "Merge two teams")  # As well, if several people joined at once.
TEAM_LEFT = EventType[Move]("team.left", "Leave a team", audited=False)
MEMBER_REMOVED = EventType[Move]("team.member_removed", "Remove a member from a team")
TEAM_LINK_RENEWED = EventType[Team]("team.link_renewed", "Make a new link to a team", audited=False)

TEAM_ADDED = EventType[Team]("team.added", "Add a team without members")
TEAM_EXCLUDED = EventType[Team]("team.excluded", "Exclude a team")
TEAM_READMITTED = EventType[Team]("team.readmitted", "Readmit a team")
SUBMISSIONS_GRANTED = EventType[Grant]("team.submissions_granted", "Grant extra submissions")
GRANT_REVOKED = EventType[Grant]("team.grant_revoked", "Revoke a grant")

# Its last member has deleted their account. It first leaves the boards, and then what it submitted is erased.
TEAM_DISSOLVED = EventType[Team]("team.dissolved", "Dissolve a team whose last member deleted their account")
TEAM_ERASED = EventType[Team]("team.erased", "Erase a team's submissions", audited=False)
MEMBER_ERASED = EventType[Departure]("team.member_erased", "Erase a member's name", audited=False)
