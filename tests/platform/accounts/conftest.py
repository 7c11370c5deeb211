import runpy

import pytest

import flawboard_site.settings


@pytest.fixture
def configure(settings, monkeypatch):
    """Sets environment variables as an operator does, and takes over the account and mail settings that follow."""

    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"FLAWBOARD_{name}", value)
        for name, value in runpy.run_path(flawboard_site.settings.__file__).items():
            if name.startswith(("ACCOUNT_", "SOCIALACCOUNT_", "MAIL", "DEFAULT_FROM_EMAIL", "SIGNUP_OPEN")):
                setattr(settings, name, value)

    return configure
