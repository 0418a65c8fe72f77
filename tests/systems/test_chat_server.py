"""`generate chat` against a mock of an OpenAI-compatible server, on loopback."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import ROOT, read_lines, values, without

from entscore.systems.chat.prompts import DEFAULT_TEMPLATE
from entscore.systems.chat.replies import Reply

KEY = "made-up-key-0123456789"


def completion(text="It ended well.", reason="stop", **message):
    choice = {"finish_reason": reason, "message": {"role": "assistant", "content": text, **message}}
    return 200, {"choices": [choice]}


def failure(status, **error):
    return status, {"error": {"message": "Not now", **error}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        status, body = self.server.respond(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.keys, mock.respond = [], set(), lambda _: completion()
        mock.address = f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def chat(cli, server, data, output):
    def run(*flags, replies=None):
        if replies:
            script = iter(replies)
            server.respond, flags = lambda _: next(script), ("--width", 1, *flags)
        command = ["generate", "chat", "--data", data, "--output", output, "--limit", 2]
        return cli(*command, "--api-base", server.address, "--lm", "some-model", *flags)

    return run


def asked(request):
    return request["messages"][-1]["content"]


def test_each_story_gets_its_own_reply_from_concurrent_requests(chat, server, rows, output):
    together = threading.Barrier(3, timeout=60)

    def respond(request):
        together.wait()
        return completion(f" {asked(request).splitlines()[2]}\n")

    server.respond = respond
    assert chat("--limit", 6, "--width", 3, "--retries", 0).code == 0
    written = read_lines(output)
    assert [row["prediction"] for row in written] == [
        f"First sentence: {row['premise']}" for row in rows[:6]
    ]
    assert {row["status"] for row in written} == {"ok"}
    assert written[0]["made_by"].endswith(f" shots=0 lm=some-model server={server.address}")
    assert sorted(server.requests, key=asked) == [
        {
            "model": "some-model",
            "messages": [{"role": "user", "content": text}],
            "temperature": 0,
            "max_tokens": 256,
        }
        for text in sorted(DEFAULT_TEMPLATE.format(**row) for row in rows[:6])
    ]


def test_flawed_replies_are_marked_and_counted_across_a_resume(chat, cli, output):
    replies = [
        completion("She climbed the", "length"),
        completion(None, refusal="No."),
        completion(None, "content_filter"),
        failure(400, code="content_filter"),
        completion("I'm sorry, but I can\u2019t help with that."),
        completion(" \n"),
        failure(404),
    ]
    assert chat("--limit", 7, replies=replies).code == 2
    run = chat("--limit", 7, replies=[completion()])
    written = read_lines(output)
    assert [row["status"] for row in written] == ["cut_off", *["refused"] * 4, "empty", "ok"]
    assert [row["prediction"] for row in written[:4]] == ["She climbed the", "", "", ""]
    for count in ("1 of 7 replies were cut off", "4 of 7 replies were refusals", "were empty"):
        assert count in run.err
    assert values(cli("eval", output, "--metrics", "copy_rate", "--format", "json").json) == {
        "copy_rate": 0
    }


@pytest.mark.parametrize(
    "text", ["I can't help but smile.", "I cannot help with this mess, so I left.", "I'm sorry."]
)
def test_a_story_in_the_first_person_is_no_refusal(text):
    assert Reply(text).status == "ok"


def test_a_passing_failure_is_retried(chat, server, output):
    assert chat("--limit", 1, replies=[failure(429), failure(503), completion()]).code == 0
    assert (len(server.requests), read_lines(output)[0]["prediction"]) == (3, "It ended well.")


@pytest.mark.parametrize(
    "reply",
    [
        failure(500),
        failure(401),
        failure(200),
        (200, b"<html>Bad gateway</html>"),
        (200, {"choices": []}),
        completion("She climbed", "error"),
    ],
)
def test_a_failed_request_is_never_stored(reply, chat, server, output):
    run = chat("--limit", 3, "--retries", 1, replies=[completion("First."), reply, reply])
    assert run.is_refusal("line 2", server.address, "run the same command again")
    assert not output.exists()
    assert len(set(map(asked, server.requests))) == 2
    assert chat("--limit", 3, replies=[completion("Second."), completion("Third.")]).code == 0
    assert [row["prediction"] for row in read_lines(output)] == ["First.", "Second.", "Third."]


def test_replies_under_way_outlive_a_failure(chat, server, rows):
    has_failed = threading.Event()

    def respond(request):
        if rows[0]["premise"] in asked(request):
            has_failed.set()
            return failure(404)
        has_failed.wait(60)
        return completion()

    server.respond = respond
    assert chat().is_refusal("line 1", "404")
    assert "1 of 2 stories are done" in chat(replies=[completion()]).err


def test_a_server_that_hangs_up(chat, monkeypatch):
    monkeypatch.setattr(Handler, "do_POST", lambda _: None)
    assert chat("--retries", 0).is_refusal("Connection error")


def test_the_key_is_sent_and_never_written(chat, server, tmp_path):
    run = chat(replies=[completion(f"It was {KEY}."), failure(401, message=f"Bad key {KEY}")])
    assert run.is_refusal("Bad key [key]")
    [journal] = tmp_path.glob("*partial*")
    texts = [run.err, journal.read_text(), chat(replies=[completion()]).err]
    texts += [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY not in "".join(texts)


def test_a_server_that_wants_no_key_and_the_new_name_of_the_limit(chat, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    rejection = failure(400, code="unsupported_parameter", param="max_tokens")
    assert chat(replies=[rejection, completion(), completion()]).code == 0
    assert [r.get("max_completion_tokens") for r in server.requests] == [None, 256, 256]


def test_candidates_are_samples_with_seeds_of_their_own(chat, server, cli, output, tmp_path):
    replies = [completion("One."), completion("Two more."), completion("Two more.", "length")]
    chat("--limit", 1, "--candidates", 3, "--temperature", 0.7, replies=replies)
    [row] = read_lines(output)
    assert (row["prediction"], row["candidate_statuses"]) == ("One.", ["ok", "ok", "cut_off"])
    assert len({request["seed"] for request in server.requests}) == 3
    cli("mbr", output, "--utility", "exact", "--output", tmp_path / "mbr.jsonl")
    assert read_lines(tmp_path / "mbr.jsonl")[0]["prediction"] == "Two more."


def test_a_prompt_of_ones_own(chat, server, rows, save, output, tmp_path):
    (tmp_path / "prompt.txt").write_text('Go on as {"ending": "..."}: {counterfactual}\n')
    flags = ["--limit", 1, "--data", save(without(rows, "initial"))]
    assert chat(*flags).is_refusal("no initial")
    chat(*flags, "--prompt", tmp_path / "prompt.txt")
    own = read_lines(output)[0]["made_by"]
    assert asked(server.requests[0]) == f'Go on as {{"ending": "..."}}: {rows[0]["counterfactual"]}'
    chat()
    assert read_lines(output)[0]["made_by"] != own


def test_shots_come_from_the_training_set_and_never_from_the_story(
    chat, server, rows, save, tmp_path, monkeypatch
):
    same_story = {**rows[0], "counterfactual": "It snowed.", "references": ["A secret."]}
    copied = {**rows[4], "references": [rows[4]["original_ending"].upper()]}
    save([*rows[:4], same_story, copied], "train_supervised_small.json")
    monkeypatch.setenv("ENTSCORE_DATA", str(tmp_path))
    for seed in range(4):
        assert chat("--limit", 1, "--shots", 3, "--seed", seed).code == 0
    shown = {(DEFAULT_TEMPLATE.format(**row), row["references"][0]) for row in rows[1:4]}
    for request in server.requests:
        roles, texts = zip(*(message.values() for message in request["messages"]), strict=True)
        assert roles == ("user", "assistant") * 3 + ("user",)
        assert set(zip(texts[:-1:2], texts[1::2], strict=True)) == shown
    assert len({str(request["messages"]) for request in server.requests}) > 1
    assert chat("--shots", 4).is_refusal("3 usable examples")


def test_refusals(chat, server, tmp_path, monkeypatch):
    prompt = tmp_path / "prompt.txt"
    assert chat("--prompt", prompt).is_refusal("cannot read the prompt")
    for text, cause in [("{references}", "cannot hold {references}"), ("Hi.", "no part of the")]:
        prompt.write_text(text)
        assert chat("--prompt", prompt).is_refusal(cause)
    assert chat("--prompt", prompt, "--output", prompt).is_refusal("also an input")
    assert chat("--lm", "").is_refusal("chat needs --lm")
    assert chat("--candidates", 2).is_refusal("--temperature")
    assert chat("--shots-from", "dev").is_refusal("only with --shots")
    assert chat("--precision", "bf16").is_refusal("--precision")
    assert chat("--api-base", server.address.removeprefix("http://")).is_refusal("must be a URL")
    for address in (server.address.replace("//", f"//me:{KEY}@"), f"{server.address}?key={KEY}"):
        run = chat("--api-base", address)
        assert run.is_refusal("OPENAI_API_KEY")
        assert KEY not in run.err
    monkeypatch.setenv("OPENAI_API_KEY", "made\nup")
    assert chat().is_refusal("a character that no key has")
    monkeypatch.delitem(sys.modules, "entscore.models.chat_client")
    monkeypatch.setitem(sys.modules, "openai", None)
    assert chat().is_refusal("pip install openai")
    assert not server.requests


def test_the_docs_show_the_default_prompt():
    assert DEFAULT_TEMPLATE in (ROOT / "docs" / "systems.md").read_text()
