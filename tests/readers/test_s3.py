import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

import taulens as tl
from builders import build_one_trial_run

URL = "s3://bucket/submission"
RUN_PREFIX = "submission/trajectories/en/shop"


class S3Handler(BaseHTTPRequestHandler):
    """Serve HeadObject, GetObject and ListObjectsV2 for one bucket, and record each request."""

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        key = unquote(url.path).removeprefix("/bucket").lstrip("/")
        is_signed = "Authorization" in self.headers
        server.requests.append((key, is_signed))
        if not is_signed and ("get" if key else "list") not in server.public_actions:
            self.send_body(403, b"<Error><Code>AccessDenied</Code></Error>")
        elif not key:
            self.send_body(200, self.build_listing(dict(parse_qsl(url.query))))
        elif key in server.objects:
            start, _, end = self.headers.get("Range", "bytes=0-")[6:].partition("-")
            self.send_body(200, server.objects[key][int(start) : int(end) + 1 if end else None])
        else:
            self.send_body(404, b"<Error><Code>NoSuchKey</Code></Error>")

    def do_HEAD(self):
        self.do_GET()

    def build_listing(self, query):
        prefix, entries = query.get("prefix", ""), {}
        for key, content in sorted(self.server.objects.items()):
            name, separator, _ = key.removeprefix(prefix).partition("/")
            if not key.startswith(prefix):
                continue
            if separator and query.get("delimiter"):
                entries[f"<CommonPrefixes><Prefix>{prefix}{name}/</Prefix></CommonPrefixes>"] = 1
            else:
                entries[f"<Contents><Key>{key}</Key><Size>{len(content)}</Size></Contents>"] = 1
        count = f"<KeyCount>{len(entries)}</KeyCount>"
        return f"<ListBucketResult>{count}{''.join(entries)}</ListBucketResult>".encode()

    def send_body(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    run = build_one_trial_run(1, 0, 1, 1)
    files = {f"simulations/{item['id']}.json": item for item in run.pop("simulations")}
    files |= {"results.json": run, "artifacts/task_0/llm_debug/call.json": {}}
    files |= dict.fromkeys(["artifacts/task_0/audio/both.wav", "tasks/0/both.wav", "run.log"], "")
    with ThreadingHTTPServer(("127.0.0.1", 0), S3Handler) as server:
        server.objects = {f"{RUN_PREFIX}/{k}": json.dumps(v).encode() for k, v in files.items()}
        server.requests, server.public_actions = [], {"list", "get"}
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            monkeypatch.setenv(name, os.devnull)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def set_credentials(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")


def load_scores(url):
    return tl.summary(tl.load(url))["estimate", "n_tasks"].rows()


@pytest.mark.parametrize("has_credentials", [False, True])
def test_public_prefix_is_read_unsigned_and_without_audio(server, monkeypatch, has_credentials):
    if has_credentials:
        set_credentials(monkeypatch)
    assert load_scores(URL) == [(0.75, 4)]
    assert not any(is_signed for _, is_signed in server.requests)
    assert not [key for key, _ in server.requests if key.endswith((".wav", ".log", "call.json"))]


def test_second_load_lists_the_prefix_again(server):
    load_scores(URL)
    server.objects = {"submission/new.json": json.dumps(build_one_trial_run(1, 0)).encode()}
    assert load_scores(URL) == [(0.5, 2)]


def test_public_object_is_read_without_permission_to_list(server):
    server.objects = {"run.json": json.dumps(build_one_trial_run(1, 0)).encode()}
    server.public_actions = {"get"}
    assert load_scores("s3://bucket/run.json") == [(0.5, 2)]


@pytest.mark.parametrize(
    ("public_actions", "suffix"), [(set(), ""), (set(), "/**/*.json"), ({"list"}, "/")]
)
def test_private_prefix_is_read_with_credentials(server, monkeypatch, public_actions, suffix):
    server.public_actions = public_actions
    set_credentials(monkeypatch)
    assert load_scores(URL + suffix) == [(0.75, 4)]


def test_private_prefix_without_credentials_is_reported(server):
    server.public_actions = set()
    with pytest.raises(tl.InputError, match="no AWS credentials are configured"):
        tl.load(URL)


def test_missing_prefix_is_reported(server):
    with pytest.raises(tl.InputError, match="no such file"):
        tl.load("s3://bucket/missing")


def test_missing_package_is_named(server):
    script = f"import sys, taulens; sys.modules['s3fs'] = None; taulens.load({URL!r})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Install s3fs" in result.stderr.splitlines()[-1]
