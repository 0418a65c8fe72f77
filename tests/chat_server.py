"""A mock of an OpenAI-compatible server, on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "made-up-key-0123456789"


def completion(text="It ended well.", reason="stop", model="some-model", **message):
    choice = {"finish_reason": reason, "message": {"role": "assistant", "content": text, **message}}
    return 200, {"model": model, "choices": [choice]}


def failure(status, **error):
    return status, {"error": {"message": "Not now", **error}}


def asked(request):
    return request["messages"][-1]["content"]


def item_of(request):
    """The id, the context and the sentences that the llm judge shows."""
    [(id, context, ending)] = re.findall(r"^(\d{9}) \| (.*) \|\| (.*)$", asked(request), re.M)
    return id, context, re.split(r" ?\[\d+\] ", ending)[1:]


def graded(request, is_faulty=lambda sentence: "umbrella" in sentence, **options):
    """A judge's answer, by a rule that a test can apply too."""
    id, _, sentences = item_of(request)
    letters = "".join("x" if is_faulty(sentence) else "o" for sentence in sentences)
    fit, reason = (1, "A sentence <b>conflicts</b>.") if "x" in letters else (4, "It follows.")
    return completion(f"{id} {fit} {letters}\n{reason}", **options)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        status, body = self.server.respond(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(monkeypatch, respond):
    """Its `respond` turns each of its `requests` into a status and a body."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("entscore.models.chat_client.FIRST_WAIT_SECONDS", 0.001)
    with Mock(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.keys, mock.respond = [], set(), respond
        mock.address = f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()
