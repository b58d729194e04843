import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import taulens as tl
from builders import build_run
from taulens.grading import paper
from taulens.readers import remote

# Computed with `git hash-object`.
BLOB_IDS = {
    "hello\n": "ce013625030ba8dba906f756967f9e9ca394464a",
    "": "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
}


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "FILES", {"a.json": BLOB_IDS["hello\n"], "b.json": BLOB_IDS[""]})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield partial(
            tl.fetch_paper, tmp_path / "paper", base_url=f"http://127.0.0.1:{server.server_port}"
        )
        server.shutdown()


def test_fetch_keeps_only_verified_files_and_resumes(fetch, save, tmp_path):
    first = save("hello\n", f"site/{paper.RESULTS_DIRECTORY}/a.json")
    with pytest.raises(tl.InputError, match=r"fetched \(no such file\).*resume from b\.json"):
        fetch()
    first.unlink()
    save("wrong", f"site/{paper.RESULTS_DIRECTORY}/b.json")
    with pytest.raises(tl.InputError, match="not the paper's file"):
        fetch()
    assert [file.name for file in (tmp_path / "paper").iterdir()] == ["a.json"]
    save("", f"site/{paper.RESULTS_DIRECTORY}/b.json")
    assert sorted(file.name for file in fetch().iterdir()) == ["a.json", "b.json"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (b"", "timeout"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhel", "timeout"),
        (b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n", "HTTP status 403"),
    ],
    ids=["no response", "stalled body", "forbidden"],
)
def test_a_failed_download_reports_its_cause_without_credentials_and_leaves_no_file(
    tmp_path, monkeypatch, response, cause
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "_TIMEOUT_SECONDS", 0.3 if cause == "timeout" else 60)
    finished = threading.Event()

    def send_response(server):
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(response)
            finished.wait()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_response, args=[server], daemon=True).start()
        base_url = f"http://me:hunter2@127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(tl.InputError, match=rf"cannot be fetched \({cause}\)") as error:
            tl.fetch_paper(tmp_path / "paper", base_url=base_url)
        finished.set()
    assert "hunter2" not in str(error.value)
    assert list((tmp_path / "paper").iterdir()) == []


def test_fetch_never_overwrites_an_existing_file(fetch, save):
    existing_file = save("edited", "paper/a.json")
    with pytest.raises(tl.InputError, match="not overwritten"):
        fetch()
    assert existing_file.read_text() == "edited"


def test_a_run_with_the_papers_configuration_is_compared_with_published_values(save):
    outcomes = {str(n): [int(n < 28)] * 4 for n in range(50)}
    content = build_run(outcomes, agent="gpt-4.1-2025-04-14", domain="airline")
    assert tl.published(tl.load(save(content))).is_empty()
    content["info"]["user_info"]["llm"] = "gpt-4.1-2025-04-14"
    rows = tl.published(tl.load(save(content)))
    assert rows["published", "agrees", "papers_file"].rows()[:2] == [
        (0.56, True, False),
        (0.46, False, False),
    ]
