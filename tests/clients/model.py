"""A scripted model that speaks Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini."""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_serial = itertools.count(1)


@dataclass
class Script:
    """The answers to one conversation, which is known by a phrase in its user's turn."""

    phrase: str
    steps: list[dict]
    """Each is `{"tool", "args"}` or `{"text"}`."""
    in_step: threading.Barrier | None = None
    """Holds each tool call until the other sessions are ready for theirs, so that the calls overlap."""
    headers: dict[str, str] = field(default_factory=dict)
    """Of its last request."""


def start(scripts):
    """Serve in the background, and return the address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Model,), {"scripts": scripts}))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class _Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    scripts: list[Script]

    def log_message(self, *args):
        pass

    def do_GET(self):
        self._reply("{}", status=404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "count" in self.path.lower():
            self._reply('{"input_tokens": 100, "totalTokens": 100}')
        elif "/messages" in self.path:
            self._reply(_anthropic(self._step(request), request["model"]), "text/event-stream")
        elif "/responses" in self.path:
            self._reply(_openai(self._step(request)), "text/event-stream")
        elif "/chat/completions" in self.path:
            self._reply(_chat(self._step(request), request["model"]), "text/event-stream")
        elif "streamGenerateContent" in self.path:
            self._reply(f"data: {_gemini(self._step(request))}\n\n", "text/event-stream")
        else:
            self._reply(_gemini(self._step(request)))

    def _step(self, request):
        """Requests for titles and summaries offer no tools, and must not use up a step."""
        if request.get("text", {}).get("format"):
            return {"text": '{"title": "Work"}'}
        if not (request.get("tools") or any("tools" in item for item in request.get("input", []))):
            return {"text": "ok"}
        script = next(
            (one for text in _user_texts(request) for one in self.scripts if one.phrase in text), None
        )
        if not script or not script.steps:
            return {"text": "Nothing more to do."}
        script.headers = {name.lower(): value for name, value in self.headers.items()}
        step = script.steps.pop(0)
        if script.in_step and "tool" in step:
            script.in_step.wait(120)
        return step

    def _reply(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("request-id", f"req_{next(_serial):04}")
        self.end_headers()
        self.wfile.write(text.encode())


def _user_texts(request):
    """Newest first."""
    for message in reversed(request.get("messages") or request.get("input") or request.get("contents") or []):
        if message.get("role") == "user" or message.get("type") == "agent_message":
            content = message.get("content") or message.get("parts") or []
            for part in [{"text": content}] if isinstance(content, str) else reversed(content):
                yield part.get("text") or part.get("encrypted_content") or ""


def _stream(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _anthropic(step, model):
    n = next(_serial)
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{n:04}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["args"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    message = {"id": f"msg_{n:04}", "type": "message", "role": "assistant", "content": [], "model": model}
    reason = "tool_use" if "tool" in step else "end_turn"
    return _stream(
        {"type": "message_start", "message": {**message, "usage": {"input_tokens": 100, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": {"output_tokens": 20}, "delta": {"stop_reason": reason}},
        {"type": "message_stop"},
    )


def _openai(step):
    n = f"{next(_serial):04}"
    if "tool" not in step:
        content = [{"type": "output_text", "text": step["text"]}]
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": content}
    else:
        namespace, _, name = step["tool"].rpartition(".")
        item = {"call_id": f"call_{n}", "name": name, **({"namespace": namespace} if namespace else {})}
        if isinstance(step["args"], str):
            item.update(type="custom_tool_call", id=f"ctc_{n}", input=step["args"])
        else:
            item.update(type="function_call", id=f"fc_{n}", arguments=json.dumps(step["args"]))
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return _stream(
        {"type": "response.created", "response": {"id": f"resp_{n}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}},
    )


def _chat(step, model):
    n = f"{next(_serial):04}"
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["args"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{n}", "type": "function", "function": function}]}
    else:
        delta = {"content": step["text"]}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if "tool" in step else "stop"}
    chunks = (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [end], "usage": usage},
    )
    head = {"id": f"chatcmpl_{n}", "object": "chat.completion.chunk", "created": 1, "model": model}
    return "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _gemini(step):
    part = {"functionCall": {"name": step["tool"], "args": step["args"]}} if "tool" in step else step
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return json.dumps(
        {"candidates": [candidate], "usageMetadata": usage, "responseId": f"resp_{next(_serial):04}"}
    )
