import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest
from helpers import only, outside_data

from entscore.io import downloads

# Taken before any fixture puts the files offline.
PUBLISHED = dict(downloads.FILES)


@pytest.fixture
def mirrors(data, monkeypatch):
    """Serves the test set from the named loopback folders, and returns the paths asked for."""
    content, asked = data.read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            bodies = {"good": content, "altered": content + b"\n", "cut": content[:50]}
            folder = self.path.split("/")[1]
            bodies["flaky"] = bodies["unsized"] = content[:50] if len(asked) == 1 else content
            body = bodies.get(folder)
            self.send_response(404 if body is None else 200)
            if folder != "unsized":
                self.send_header("Content-Length", str(max(len(body), len(content)) if body else 0))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "_RETRY_PAUSES", (0, 0), raising=False)
    # The shared client read its proxies when it was made.
    huggingface_hub.close_session()
    blob_id = subprocess.check_output(["git", "hash-object", data], text=True).strip()

    def serve(*folders):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{folder}" for folder in folders)
        monkeypatch.setitem(
            downloads.FILES, "test", downloads.DataFile("test_data.json", blob_id, urls)
        )
        return asked

    yield serve
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(("first", "tries"), [("absent", 1), ("altered", 1), ("cut", 3)])
def test_the_second_copy_is_tried(first, tries, mirrors, data, tmp_path, cli):
    asked = mirrors(first, "good")
    assert cli("data", "pull", "test").code == 0
    assert asked == [*[f"/{first}/test_data.json"] * tries, "/good/test_data.json"]
    [stored] = (tmp_path / "cache" / "data").iterdir()
    assert stored.read_bytes() == data.read_bytes()
    assert str(stored) in cli("data", "list").out


@pytest.mark.parametrize("folder", ["flaky", "unsized"])
def test_a_dropped_download_is_tried_again(folder, mirrors, data):
    asked = mirrors(folder)
    assert downloads.pull("test").read_bytes() == data.read_bytes()
    assert len(asked) == 2


def test_a_download_that_keeps_dropping_is_not_called_another_file(mirrors, cli):
    mirrors("cut")
    run = cli("data", "pull", "test")
    assert run.is_refusal("broke off after 50 bytes")
    assert "not the published file" not in run.err


@pytest.mark.parametrize("is_offline", [False, True])
def test_the_hubs_client_downloads_unless_it_is_offline(is_offline, mirrors, monkeypatch):
    mirrors("good")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", is_offline)
    replies = []
    monkeypatch.setitem(huggingface_hub.get_session().event_hooks, "response", [replies.append])
    assert downloads.pull("test").is_file()
    assert len(replies) == (not is_offline)


def test_ids_are_looked_up_in_the_test_set_which_is_fetched_once(
    mirrors, rows, save, cli, tmp_path
):
    asked, path = mirrors("good"), save(only(rows, "story_id", "prediction"))
    for _ in range(2):
        assert "12 stories" in cli("eval", path, "--metrics", "bleu").out
    assert len(asked) == 1
    (tmp_path / "cache" / "data" / "test_data.json").write_text("damaged")
    assert "12 stories" in cli("eval", path, "--metrics", "bleu").out


def test_failure_says_which_file_to_put_where(mirrors, tmp_path, cli):
    mirrors("absent", "altered")
    where = f"Put test_data.json in {tmp_path / 'cache' / 'data'}"
    assert cli("data", "pull", "test").is_refusal("404", "blob id", where, "ENTSCORE_DATA")
    assert not list(tmp_path.glob("cache/data/*"))
    assert cli("data", "pull", "tset").is_refusal("train-large")


def test_entscore_data_is_used_without_the_network(mirrors, data, tmp_path, monkeypatch):
    asked = mirrors("good")
    own = data.rename(tmp_path / "test_data.json")
    monkeypatch.setenv("ENTSCORE_DATA", str(tmp_path))
    assert (downloads.pull("test"), asked) == (own, [])


@pytest.mark.parametrize(
    ("name", "folder"),
    [("test", "timetravel"), ("dev", "timetravel"), ("human-annotated-200", "judgments")],
)
def test_pinned_blob_ids_are_those_of_the_published_files(name, folder):
    file = downloads.FILES[name]
    assert downloads.blob_id(outside_data(f"{folder}/{file.filename}").read_bytes()) == file.blob_id


def test_the_ratings_have_only_the_address_that_exists():
    assert len(PUBLISHED["human-annotated-200"].folders) == 1
