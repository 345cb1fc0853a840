"""A loopback server that speaks OpenAI's two APIs and Anthropic's, whole or streamed."""

import functools
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CITY = '{"city": "Ghent"}'
REFUSE, CALL_TOOL, BREAK_OFF = "<refuse>", ("weather", json.loads(CITY)), "<break off>"


class APIServer(ThreadingHTTPServer):
    """Says what is in `script`, in order, and after that "Noted, thanks.". A tuple is a tool call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        # Whether Claude thinks before each reply, and refuses thinking whose prefix has changed.
        self.thinks = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


shared_server = functools.cache(APIServer)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        text = self.server.script.pop(0) if self.server.script else "Noted, thanks."
        api = {"completions": _chat, "responses": _responses, "messages": _messages}[self.path.split("/")[-1]]
        whole, events = api(text, len(self.server.requests))
        if api is _messages and self.server.thinks:
            _think(request, whole)
            text = text if _thinking_is_intact(request) else REFUSE
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": "no"}}
        status, kind, body = 200, "application/json", json.dumps(whole)
        if text == REFUSE:
            status, body = 400, json.dumps(error)
        elif request.get("stream"):
            events = [*events[:1], error] if text == BREAK_OFF else events
            kind = "text/event-stream"
            body = "".join(f"event: {x.get('type', 'message')}\ndata: {json.dumps(x)}\n\n" for x in events)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def _chat(text, number):
    head = {"id": f"chat_{number}", "created": 1, "model": "m"}
    message = {"role": "assistant", "content": text}
    if isinstance(text, tuple):
        call = {
            "id": "call_0",
            "type": "function",
            "function": {"name": text[0], "arguments": json.dumps(text[1])},
        }
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    deltas = [({"role": "assistant", "content": text[:3]}, None), ({"content": text[3:]}, None), ({}, "stop")]
    chunks = [{"index": 0, "delta": delta, "finish_reason": reason} for delta, reason in deltas]
    return (
        {**head, "object": "chat.completion", "choices": [choice]},
        [{**head, "object": "chat.completion.chunk", "choices": [chunk]} for chunk in chunks],
    )


def _responses(text, number):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [part]}
    if isinstance(text, tuple):
        item = {
            "type": "function_call",
            "call_id": "call_0",
            "name": text[0],
            "arguments": json.dumps(text[1]),
        }
    whole = {"id": f"resp_{number}", "object": "response", "status": "completed", "output": [item]}
    return whole, [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.completed", "response": whole},
    ]


def _messages(text, number):
    block = {"type": "text", "text": text}
    if isinstance(text, tuple):
        block = {"type": "tool_use", "id": "call_0", "name": text[0], "input": text[1]}
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return {**head, "content": [block], "stop_reason": "end_turn"}, [
        {"type": "message_start", "message": {**head, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
            for piece in (text[:3], text[3:])
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _signature(request, count):
    """Of the system prompt, the tools and the first `count` messages."""
    prefix = [request.get("system"), request.get("tools"), [plain(x) for x in request["messages"][:count]]]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def plain(message):
    """A message as the model reads it, however its content is spelt."""
    content = message.get("content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return {
        **message,
        "content": [{k: v for k, v in part.items() if v and k != "cache_control"} for part in parts],
    }


def _think(request, whole):
    signature = _signature(request, len(request["messages"]))
    whole["content"].insert(0, {"type": "thinking", "thinking": "Privately, hmm.", "signature": signature})
    whole["stop_reason"] = "tool_use" if whole["content"][-1]["type"] == "tool_use" else "end_turn"


def _thinking_is_intact(request):
    return all(
        part["signature"] == _signature(request, at)
        for at, message in enumerate(request["messages"])
        for part in plain(message)["content"]
        if part["type"] == "thinking"
    )
