"""`generate chat` against a mock of an OpenAI-compatible server, on loopback."""

import asyncio
import sys
import threading

import pytest
from chat_server import KEY, Handler, asked, completion, failure, serving
from flags import overriding
from helpers import ROOT, read_lines, without

from entscore.models.chat_protocol import Reply
from entscore.systems.chat.prompts import DEFAULT_TEMPLATE
from entscore.systems.chat.replies import status_of


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch, lambda _: completion()) as mock:
        yield mock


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
        output.unlink(missing_ok=True)
        return cli(
            *overriding([*command, "--api-base", server.address, "--lm", "some-model"], flags)
        )

    return run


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


def test_flawed_replies_are_marked_and_counted_across_a_resume(chat, output):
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


@pytest.mark.parametrize(
    "text",
    [
        "I can't help but smile.",
        "I cannot help with this mess, so I left.",
        "I'm sorry.",
        "I can't help with that, I told him.",
    ],
)
def test_a_story_in_the_first_person_is_no_refusal(text):
    assert status_of(Reply(text)) == "ok"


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
    assert run.is_refusal("line 2", server.address)
    assert ("same command again" in run.err) == (reply[0] != 401)
    assert not output.exists()
    assert len(set(map(asked, server.requests))) == 2
    assert chat("--limit", 3, replies=[completion("Second."), completion("Third.")]).code == 0
    assert [row["prediction"] for row in read_lines(output)] == ["First.", "Second.", "Third."]


@pytest.mark.parametrize(
    "broken",
    [
        (200, {"choices": []}),
        (200, b'{"choices": [{"mess'),
        (200, b"\xff\xfe\x00"),
        (200, []),
        (200, {**completion()[1], "error": {"message": "Upstream failed"}}),
        failure(200, code=502),
        completion({"text": "Odd."}),
    ],
)
def test_a_broken_200_is_retried(broken, chat, output):
    assert chat("--limit", 1, replies=[broken, completion("Whole.")]).code == 0
    assert read_lines(output)[0]["prediction"] == "Whole."


@pytest.mark.slow
def test_a_hung_request_times_out_and_is_retried(chat, server, output):
    released = threading.Event()

    def respond(_):
        if len(server.requests) == 1:
            released.wait(60)
            return completion("Late.")
        return completion("Prompt.")

    server.respond = respond
    assert chat("--limit", 1, "--timeout", 1).code == 0
    assert read_lines(output)[0]["prediction"] == "Prompt."
    server.requests.clear()
    assert chat("--limit", 1, "--timeout", 1, "--retries", 0).is_refusal("no answer in 1 s")
    released.set()


def test_an_error_that_is_a_list_keeps_its_cause(chat):
    reply = 404, [{"error": {"code": 404, "message": "No such model"}}]
    run = chat(replies=[reply])
    assert run.is_refusal("No such model", "Check the model's name")
    assert "again" not in run.err


def test_an_empty_account_is_not_retried(chat, server):
    assert chat(replies=[failure(429, code="insufficient_quota")]).is_refusal("your account")
    assert len(server.requests) == 1


def rejecting(text):
    return lambda r: failure(400, message="Too long") if text in asked(r) else completion()


def test_a_story_that_is_always_rejected_does_not_block_the_output(chat, server, rows, output):
    server.respond = rejecting(rows[0]["premise"])
    run = chat()
    assert "line 1: the server rejected the request: HTTP 400" in run.err
    rejected, answered = read_lines(output)
    assert (rejected["prediction"], rejected["status"], answered["status"]) == ("", "refused", "ok")
    assert "Too long" in rejected["exchanges"][0]["error"]


def test_nor_does_it_when_it_is_all_that_a_stopped_run_left(chat, server, rows, output):
    chat(replies=[completion(), failure(404)])
    server.respond = rejecting(rows[1]["premise"])
    assert chat().code == 0
    assert [row["status"] for row in read_lines(output)] == ["ok", "refused"]


@pytest.mark.parametrize("text", ["", "First sentence"])
def test_a_rejection_of_every_story_is_an_error(text, chat, server, output):
    server.respond = rejecting(text)
    run = chat()
    assert run.is_refusal("Too long")
    assert "again" not in run.err
    assert list(output.parent.glob("out.jsonl*")) == []


def test_a_rejection_of_all_requests_from_midway_marks_no_story(chat, output):
    no_credit = failure(400, message="Your credit is too low")
    assert chat(replies=[completion(), no_credit, no_credit]).is_refusal("credit is too low")
    assert not output.exists()


@pytest.mark.parametrize(
    ("field", "flags", "rejection"),
    [
        ("temperature", [], failure(400, message="Unsupported value", param="temperature")),
        ("seed", ["--temperature", 1], (400, [{"error": {"message": 'Unknown name "seed"'}}])),
        ("seed", ["--temperature", 1], (422, {"detail": [{"loc": ["body", "seed"]}]})),
    ],
)
def test_a_field_that_is_not_needed_goes_if_it_is_rejected(
    field, flags, rejection, chat, server, output
):
    server.respond = lambda request: rejection if field in request else completion()
    assert f"rejects `{field}`" in chat("--width", 1, *flags).err
    assert [field in request for request in server.requests] == [True, False, False]
    assert not any(field in row["exchanges"][0]["sent"] for row in read_lines(output))


def test_an_error_that_only_quotes_a_field_does_not_drop_it(chat, server, rows):
    server.respond = lambda r: (
        (422, {"input": r}) if rows[0]["premise"] in asked(r) else completion()
    )
    assert "rejects `" not in chat("--width", 1).err
    assert server.requests[-1]["temperature"] == 0


def test_a_temperature_that_the_user_chose_is_never_dropped(chat, server):
    rejection = failure(400, param="temperature")
    server.respond = lambda request: rejection if "temperature" in request else completion()
    assert chat("--temperature", 0.7).is_refusal("temperature", "--request-fields")


def test_a_user_drops_and_adds_fields_and_the_row_records_them(chat, server, output):
    fields = '{"temperature": null, "reasoning_effort": "low"}'
    chat("--limit", 1, "--request-fields", fields, replies=[completion(model="some-model-0613")])
    sent = {"model": "some-model", "max_tokens": 256, "reasoning_effort": "low"}
    assert without(server.requests, "messages") == [sent]
    [row] = read_lines(output)
    exchange = {"sent": sent, "answered_by": "some-model-0613", "finish_reason": "stop"}
    assert row["exchanges"] == [exchange]
    assert '"reasoning_effort": "low"' in row["made_by"]


PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]},
    {"type": "text", "text": "She "},
    {"type": "text", "text": "won."},
]


@pytest.mark.parametrize(
    ("reply", "prediction", "status"),
    [
        (completion("She", "content_filter: RECITATION"), "", "refused"),
        (completion("She", "SAFETY"), "", "refused"),
        (completion("She", "something_new"), "She", "cut_off"),
        (completion("She won.", "eos"), "She won.", "ok"),
        (completion(PARTS), "She won.", "ok"),
        (completion([{"type": "refusal", "refusal": "No."}]), "", "refused"),
        (completion("She won \U0001f3c6. \ud83d", "length"), "She won \U0001f3c6.", "cut_off"),
        (completion("<think>She lost?</think>\n\nShe won."), "She won.", "ok"),
        (completion("She lost?\n</think>She won."), "She won.", "ok"),
        (completion("<think>She lost, or", "length"), "", "cut_off"),
        (completion("She won.", reasoning_content="She lost?"), "She won.", "ok"),
        (completion("Here it is:\n\nShe  won.\n"), "Here it is:\n\nShe won.", "ok"),
    ],
)
def test_what_a_reply_is_stored_as(reply, prediction, status, chat, output):
    chat("--limit", 1, replies=[reply])
    [row] = read_lines(output)
    assert (row["prediction"], row["status"]) == (prediction, status)


def test_it_runs_inside_an_event_loop_as_in_a_notebook(chat):
    async def cell():
        return chat()

    assert asyncio.run(cell()).code == 0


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


def test_bad_options_are_refused(chat, server, tmp_path, monkeypatch):
    prompt = tmp_path / "prompt.txt"
    assert chat("--prompt", prompt).is_refusal("cannot read the prompt")
    for text, cause in [("{references}", "cannot hold {references}"), ("Hi.", "no part of the")]:
        prompt.write_text(text)
        assert chat("--prompt", prompt).is_refusal(cause)
    assert chat("--prompt", prompt, "--output", prompt).is_refusal("also an input")
    assert chat("--lm", "").is_refusal("chat needs --lm")
    assert chat("--candidates", 2).is_refusal("--temperature")
    assert chat("--shots-from", "dev").is_refusal("only with --shots")
    for fields in ("[1]", "top_p=1", '{"top_p": NaN}'):
        assert chat("--request-fields", fields).is_refusal("must be a JSON object")
    assert chat("--request-fields", '{"stream": true}').is_refusal("cannot set `stream`")
    assert chat("--request-fields", f'{{"api_key": "{KEY}"}}').is_refusal("OPENAI_API_KEY alone")
    assert chat("--judge-lm", "other").is_refusal("only with --judge llm")
    assert chat("--precision", "bf16").is_refusal("--precision")
    assert chat("--api-base", server.address.removeprefix("http://")).is_refusal("must be a URL")
    for address in (server.address.replace("//", f"//me:{KEY}@"), f"{server.address}?key={KEY}"):
        run = chat("--api-base", address)
        assert run.is_refusal("OPENAI_API_KEY")
        assert KEY not in run.err
    monkeypatch.setenv("OPENAI_API_KEY", "made\nup")
    assert chat().is_refusal("a character that no key has")
    monkeypatch.delitem(sys.modules, "entscore.models.chat_client")
    monkeypatch.delitem(sys.modules, "entscore.systems.chat.remote", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setitem(sys.modules, "openai", None)
    assert chat().is_refusal("pip install openai")
    assert not server.requests


def test_the_docs_show_the_default_prompt():
    assert DEFAULT_TEMPLATE in (ROOT / "docs" / "systems" / "chat.md").read_text()
