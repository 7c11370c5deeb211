from flawboard_site.accounts import tokens
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.authorization.serializers import TokenInput
from flawboard_site.challenges.selectors import challenge_named


def issue_token(viewer: Viewer, data: TokenInput) -> tokens.IssuedToken:
    challenge_id = challenge_named(viewer, data.challenge).pk if data.challenge else None
    return tokens.issue(viewer.require_user(), data.name, access=data.access, challenge_id=challenge_id, days=data.days)
