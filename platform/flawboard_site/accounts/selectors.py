from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User


def user_named(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise Refused(f"There is no user called {brief(name)}.")
