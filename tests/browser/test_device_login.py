"""The real command waits while a newcomer signs up and types its code."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PASSWORD, follow, send
from tests.sites import Site


@pytest.mark.slow
def test_a_newcomer_signs_up_types_the_code_and_is_logged_in(tmp_path, visit, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with Site(tmp_path) as site:
        site.add_user("boss")
        site.spawn("web", "--port", site.port, "--processes", 1)
        site.wait_until_healthy("?web")
        command = [Path(sys.executable).with_name("flawboard"), "login", site.url]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as login:
            try:
                shown = "".join(login.stderr.readline() for _ in range(3))
                code = re.search("[A-Z]{4}-[A-Z]{4}", shown)[0]
                page = visit(site)
                page.goto(re.search(r"http\S+", shown)[0])
                follow(page, "Sign up", page.locator("header"))
                send(page, "Sign Up", username="ada", password1=PASSWORD, password2=PASSWORD)
                send(page, "Continue", code=code.lower())
                expect(page.locator(".big")).to_have_text(code)
                send(page, "Approve")
                expect(page.locator("tbody")).to_contain_text("Read and submit")
                assert login.wait() == 0
                assert login.stdout.read().startswith("Logged in as ada.")
            finally:
                login.kill()
