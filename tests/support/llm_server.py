"""A scripted OpenAI-compatible server on loopback, for tests that go through the real litellm."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hindsight_core.providers.llm import LiteLLM, LiteLLMEmbedder
from hindsight_core.testing import HashEmbedder


@dataclass
class Reply:
    """`content` is text, or a dict or list sent as JSON; with an error status it is the error's message.

    `usage` is the tokens in and out, or None for none. `body` replaces the whole response.
    """

    content: object = ""
    status: int = 200
    finish_reason: str = "stop"
    delay: float = 0.0
    headers: dict = field(default_factory=dict)
    usage: tuple | None = (100, 20)
    body: object = None


class LLMServer:
    """Gives its replies in order, and then repeats the last.

    Each is text, a dict, a list, a `Reply`, or a function of the request's JSON that returns one.
    Embedding requests use the script `embeddings`, where a 200 with no `body` gives hashed vectors.

        with LLMServer(Reply(status=429), {"facts": []}) as server:
            memory = Hindsight(llm=server.llm())
    """

    def __init__(self, *script, embeddings=()):
        self.requests = []
        self.paths = []
        self.headers = []
        self._scripts = {False: list(script) or ["{}"], True: list(embeddings) or [""]}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._crashes = []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self._crashes:
            raise self._crashes[0]

    def llm(self, model="openai/scripted", **options):
        return LiteLLM(model, **{"api_base": self.url, "api_key": "test-key", **options})

    def embedder(self, model="openai/scripted", **options):
        # litellm adds no path to Cohere's address.
        url = f"{self.url}/embed" if model.startswith("cohere/") else self.url
        return LiteLLMEmbedder(model, **{"api_base": url, "api_key": "test-key", **options})

    def _answer(self, path, headers, request):
        embedding = "embed" in path.rpartition("/")[2].lower()
        with self._lock:
            self.requests.append(request)
            self.paths.append(path)
            self.headers.append(headers)
            script = self._scripts[embedding]
            reply = script.pop(0) if len(script) > 1 else script[0]
        try:
            reply = reply(request) if callable(reply) else reply
        except Exception as error:  # a broken script fails its test, and doesn't pass for an outage
            self._crashes.append(error)
            reply = Reply("the script raised", status=400)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        self._closing.wait(reply.delay)
        if reply.body is not None:
            return reply, reply.body
        if reply.status != 200:
            return reply, {"error": {"message": reply.content or "scripted failure", "type": "error"}}
        return reply, _vectors(request) if embedding else _completion(request, reply)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply, body = self.server.answer(self.path, self.headers, request)
        data = json.dumps(body).encode()
        try:
            self.send_response(reply.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the client timed out

    def log_message(self, *arguments):
        pass


def _completion(request, reply):
    text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content, ensure_ascii=False)
    message = {"role": "assistant", "content": text}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
    }
    if reply.usage:
        read, written = reply.usage
        body["usage"] = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return body


def _vectors(request):
    rows = HashEmbedder(request.get("dimensions", 64)).embed_passages(request["input"]).tolist()
    return {
        "object": "list",
        "model": request["model"],
        "data": [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(rows)],
        "usage": {"prompt_tokens": len(rows), "total_tokens": len(rows)},
    }
