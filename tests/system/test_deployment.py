"""Many machines, on one: PostgreSQL, Redis and S3; backups; a TLS proxy; single sign-on."""

import hashlib
import json
import re
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, S3, Postgres, Redis
from tests.sites import Site, run
from tests.system import deployment


@pytest.mark.slow
def test_a_backup_taken_under_load_restores_into_postgresql_and_s3_with_the_same_boards_and_files(tmp_path):
    document = write_coco(tmp_path / "cloth")["test"]
    with Site(tmp_path / "old") as old:
        old.run("host", tmp_path / "cloth", "--task", "box", "--name", "cloth", "--keep-names", "--daily-quota", "none")
        admin = old.add_user("admin", "--admin")
        tokens = old.add_simulated_users(2)
        stop = threading.Event()
        old.serve("--workers", 1)

        def load(token):
            """The last entry follows the backup."""
            for seed in range(1000):
                last = seed > 2 and stop.wait(0.5)
                file = save(tmp_path / f"{token}.json", results(document, min(0.9, seed / 40), seed))
                old.client(token).submit("cloth", file, wait=True)
                if seed == 2:
                    started.wait()
                if last:
                    return

        started = threading.Barrier(3)
        with ThreadPoolExecutor(2) as pool:
            loads = [pool.submit(load, token) for token in tokens]
            started.wait(PATIENCE)
            old.run("backup", tmp_path / "backup.tar")
            stop.set()
        assert [item.result() for item in loads] == [None, None]
        with (
            Postgres() as postgres,
            Redis() as redis,
            S3() as s3,
            deployment.on_servers(tmp_path / "new", postgres, redis, s3) as new,
        ):
            damaged = save(
                tmp_path / "damaged.tar", (tmp_path / "backup.tar").read_bytes().replace(b"IDAT", b"IDAx", 1)
            )
            assert "does not match its checksum" in new.run("restore", damaged, status=1).stderr
            new.run("restore", tmp_path / "backup.tar")
            assert "holds data already" in new.run("restore", tmp_path / "backup.tar", status=1).stderr
            with tarfile.open(tmp_path / "backup.tar") as archive:
                listed = json.load(archive.extractfile("manifest.json"))["files"]
            bucket = s3.client()
            assert [
                hashlib.sha256(bucket.get_object(Bucket="flawboard", Key=name)["Body"].read()).hexdigest()
                for name in listed
            ] == listed
            for cached in (new.data / "files").glob("*/*"):  # As on another machine, which has only the bucket.
                cached.unlink()
            for service in ("web", "worker", "scheduler"):
                deployment.start(new, service)
            new.wait_until_healthy()
            client, kept = new.client(admin), new.client(admin).submissions("cloth")
            assert 6 <= len(kept) < len(old.client(admin).submissions("cloth"))
            assert [client.wait(entry["id"])["results"] for entry in kept] == [
                old.client(admin).wait(entry["id"])["results"] for entry in kept
            ]
            then = max(entry["received_at"] for entry in kept)
            for part in ("public", "private"):
                assert (
                    client.leaderboard("cloth", part=part, as_of=then)
                    == old.client(admin).leaderboard("cloth", part=part, as_of=then)
                    != []
                )
            assert (
                new.client(tokens[0]).submit("cloth", save(tmp_path / "best.json", results(document)), wait=True)[
                    "rank"
                ]
                == 1
            )
            link = httpx.get(f"{new.url}/api/v1/datasets/cloth/versions/1/splits/train/download/").headers["Location"]
            assert (
                urlsplit(link).port,
                parse_qs(urlsplit(link).query)["X-Amz-Expires"],
                httpx.get(link.partition("?")[0]).status_code,
            ) == (s3.port, ["300"], 403)
            assert client.download("cloth", tmp_path / "copy") == ["train", "val", "test"]
            assert new.run("doctor", "--files").stdout.count("ok  ") == 12
            bucket.put_object(Bucket="flawboard", Key=listed[0], Body=b"junk")
            assert "1 are missing or damaged" in new.run("doctor", "--files", "--only", "files", status=1).stdout
            outlasts_outages(new, tokens[0], tmp_path / "best.json", postgres, redis)


def outlasts_outages(site, token, file, postgres, redis):
    with httpx.Client(base_url=site.url) as browser:
        browser.get("/accounts/login/")
        login = {"login": "admin", "password": "wrong", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        redis.stop()
        client = site.client(token)
        assert client.wait(client.submit("cloth", file)["id"], timeout=PATIENCE)["status"] == "scored"
        assert browser.post("/accounts/login/", data=login).status_code == 200  # The form again.
        postgres.stop()
        page = browser.get("/invitations/secret-code/", headers={"Cookie": f"sessionid={'a' * 32}"})
    assert (page.status_code, "The database is not answering" in page.text) == (503, True)
    assert "secret-code" not in site.log


def test_a_lost_file_another_database_and_a_newer_data_folder_are_each_named(tmp_path):
    write_coco(tmp_path / "cloth")
    site = Site(tmp_path)
    site.run("host", "cloth", "--task", "box", "--name", "cloth")
    next((site.data / "files").glob("*/*")).unlink()
    assert re.findall(r"FAIL  (\w+)", site.run("doctor", status=1).stdout) == ["workers", "files"]
    assert "1 of the site's files are missing" in site.run("backup", "site.tar", status=1).stderr
    saved = Site(tmp_path / "saved", first_start=True)
    assert "and skipped 1." in saved.run("restore", tmp_path / "site.tar", "--skip-damaged").stdout
    (saved.data / "flawboard.sqlite3").replace(site.data / "flawboard.sqlite3")
    assert "belong to another database" in site.run("scheduler", status=1).stderr
    (site.data / "format").write_text("2\n")
    assert "newer Flawboard" in site.run("serve", status=1).stderr


class Provider(BaseHTTPRequestHandler):
    """An OpenID Connect provider that vouches for one person."""

    def do_GET(self):
        here = f"http://127.0.0.1:{self.server.server_port}"
        endpoints = {f"{name}_endpoint": f"{here}/{name}" for name in ("authorization", "token", "userinfo")}
        answers = {
            "/token": {"access_token": "granted", "token_type": "Bearer"},
            "/userinfo": {"sub": "7", "preferred_username": "vouched"},
        }
        body = json.dumps(answers.get(self.path, endpoints | {"issuer": here, "jwks_uri": f"{here}/keys"})).encode()
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_behind_a_tls_proxy_with_single_sign_on(tmp_path, provider):
    public = "https://bench.example.org"
    with Site(
        tmp_path, PUBLIC_URL=public, OIDC_URL=provider, OIDC_CLIENT_ID="id", OIDC_SECRET="secret", SIGNUP=False
    ) as site:
        run(
            deployment.COMPOSE.with_name("manage.py"),
            "check",
            "--deploy",
            "--fail-level",
            "WARNING",
            env=site.env,
            command=sys.executable,
        )
        deployment.start(site, "web")
        site.wait_until_healthy("?web")
        cookies = {}

        def proxied(method, path, **options):
            """As the proxy hands a browser's request on."""
            headers = {
                "Host": "bench.example.org",
                "X-Forwarded-Proto": "https",
                "X-Forwarded-For": "127.0.0.1",
                "Origin": public,
            }
            response = httpx.request(
                method,
                site.url + path,
                headers=headers | {"Cookie": "; ".join(map("=".join, cookies.items()))},
                **options,
            )
            assert all("; Secure" in cookie for cookie in response.headers.get_list("Set-Cookie"))
            cookies.update(cookie.partition(";")[0].split("=", 1) for cookie in response.headers.get_list("Set-Cookie"))
            return response

        assert httpx.get(site.url, headers={"Host": "bench.example.org"}).headers["Location"] == f"{public}/"
        assert "max-age" in proxied("GET", "/accounts/login/").headers["Strict-Transport-Security"]
        asked = parse_qs(
            urlsplit(
                proxied(
                    "POST", "/accounts/oidc/sso/login/", data={"csrfmiddlewaretoken": cookies["csrftoken"]}
                ).headers["Location"]
            ).query
        )
        assert asked["redirect_uri"] == [f"{public}/accounts/oidc/sso/login/callback/"]
        proxied("GET", "/accounts/oidc/sso/login/callback/", params={"code": "granted", "state": asked["state"][0]})
        assert proxied("GET", "/api/v1/me/").json()["username"] == "vouched"
