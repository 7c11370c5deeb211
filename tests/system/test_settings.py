"""Settings as operators type them."""

import runpy

import pytest

from flawboard_eval.refusals import Refused


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    def load(**values):
        for name, value in {"DATA": str(tmp_path), "DATABASE_URL": "", **values}.items():
            monkeypatch.setenv(f"FLAWBOARD_{name}", value)
        return runpy.run_module("flawboard_site.settings")

    return load


pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules")


def test_empty_values_are_unset_and_letter_case_does_not_count(loaded):
    found = loaded(
        PUBLIC_URL="HTTPS://Bench.Example.org/", LOG_LEVEL="info", SIGNUP="", EMAIL_URL="", SUBMISSION_MB="0.5"
    )
    names = ("PUBLIC_URL", "SESSION_COOKIE_SECURE", "SIGNUP_OPEN", "MAIL_IS_SET_UP", "SUBMISSION_BYTES")
    assert [found[name] for name in names] == ["https://bench.example.org", True, True, False, 2**19]
    assert found["LOGGING"]["root"]["level"] == "INFO"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SUBMISSION_MB", "2GB"),
        ("SCORING_SECONDS", "0"),
        ("SIGNUP", "enabled"),
        ("LOG_LEVEL", "verbose"),
        ("SECRET_KEY", "Secret"),
        ("PUBLIC_URL", "bench.example.org"),
        ("PUBLIC_URL", "https://example.org/bench"),
        ("EMAIL_URL", "smtp://user:Secret/x@127.0.0.1:25"),
        ("DATABASE_URL", "postgres://user:123/Secret@127.0.0.1/name"),
    ],
)
def test_a_wrong_value_is_refused_by_its_name_and_is_not_repeated(loaded, name, value):
    with pytest.raises(Refused, match=f"^FLAWBOARD_{name} must be") as refusal:
        loaded(**{name: value})
    assert "Secret" not in str(refusal.value)


def test_a_wrong_addressing_style_is_refused(loaded):
    with pytest.raises(Refused, match="FLAWBOARD_S3_ADDRESSING must be path or virtual"):
        loaded(S3_BUCKET="files", S3_ADDRESSING="host")


def test_in_a_folder_that_others_can_read_nothing_is_open_to_them(loaded, tmp_path):
    loaded()
    assert {path.name: path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == dict.fromkeys(
        ("secret-key", "flawboard.sqlite3", "files", "uploads", "runs"), 0
    )
