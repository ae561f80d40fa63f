"""Rows of made-up transcripts that report tokens."""

import json

FOLDER = "/home/dev/shop"


def as_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def answer(id, time="2026-03-02T09:00:00Z", *, session="s1", model="claude-opus-4-6", cwd=FOLDER, **usage):
    """One of Claude's rows. With no counts given, it costs $0.005."""
    usage = {
        name if name in ("cache_creation", "speed") else f"{name}_tokens": n for name, n in usage.items()
    }
    message = {
        "id": id,
        "model": model,
        "content": [{"type": "text", "text": f"Answer {id}."}],
        "usage": usage or {"input_tokens": 1000},
    }
    return {"type": "assistant", "sessionId": session, "cwd": cwd, "timestamp": time, "message": message}


def codex(*steps, thread="t1"):
    """A step is the name of a model, or a request's input, the cached part of that, and its output."""
    rows, totals = [("session_meta", {"id": thread, "cwd": FOLDER})], (0, 0, 0)

    def counts(input, cached, output):
        named = {"input": input, "cached_input": cached, "output": output, "total": input + output}
        return {f"{name}_tokens": count for name, count in named.items()}

    for step in steps:
        if isinstance(step, str):
            rows.append(("turn_context", {"model": step}))
            continue
        totals = tuple(map(sum, zip(totals, step, strict=True)))
        info = {"total_token_usage": counts(*totals), "last_token_usage": counts(*step)}
        rows += [("event_msg", {"type": "token_count", "info": info})] * 2
    return [
        {"timestamp": f"2026-03-02T09:00:{n:02}Z", "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(rows)
    ]
