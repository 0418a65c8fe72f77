import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import only, outside_data

from entscore.io import downloads


@pytest.fixture
def mirrors(data, monkeypatch):
    """Serves the test set from the named loopback folders, and returns the paths asked for."""
    content, asked = data.read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            bodies = {"good": content, "altered": content + b"\n", "cut": content[:50]}
            body = bodies.get(self.path.split("/")[1])
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(max(len(body or b""), len(content))))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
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


@pytest.mark.parametrize("first", ["absent", "altered", "cut"])
def test_the_second_copy_is_tried(first, mirrors, data, tmp_path, cli):
    asked = mirrors(first, "good")
    assert cli("data", "pull", "test").code == 0
    assert asked == [f"/{first}/test_data.json", "/good/test_data.json"]
    [stored] = (tmp_path / "cache" / "data").iterdir()
    assert stored.read_bytes() == data.read_bytes()
    assert str(stored) in cli("data", "list").out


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
