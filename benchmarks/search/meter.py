"""Stands between an agent and the model server, so that all are counted alike, and no reply is paid for twice."""

from __future__ import annotations

import hashlib
import json
import os
import re
import threading
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Seconds for which a streaming agent hears nothing.
PATIENCE = 60
# Test output differs from run to run in these, and in nothing that matters.
NOISE = re.compile(r"0x[0-9a-f]{6,}|\b\d+\.\d+s\b")


class Meter(ThreadingHTTPServer):
    """Serves one agent on one bug.

    The n-th time that an agent asks something, it gets the reply that any other got the n-th time, and is charged the
    same. So the arms of a bug differ only from where their prompts do, and chance between them is smaller.
    """

    def __init__(self, upstream: str, model: str, slot: int, replies: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.model, self.slot, self.replies = upstream.rstrip("/"), model, slot, replies
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.tokens = 0
        self.asked: Counter[str] = Counter()
        self.transcript: list[dict[str, Any]] = []
        # One call at a time, in one of llama.cpp's slots, reads a repeated prompt only once.
        self.calls = ThreadPoolExecutor(1)
        threading.Thread(target=self.serve_forever, args=(5,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def forward(self, path: str, body: Any = None) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY', '')}"}
        request = urllib.request.Request(self.upstream + path, body and json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def complete(self, request: dict[str, Any]) -> Any:
        asking = {key: request[key] for key in ("messages", "temperature") if key in request} | {"model": self.model}
        question, longest = NOISE.sub("", json.dumps(asking, sort_keys=True)), request["max_tokens"]
        self.asked[question] += 1
        record = self.replies / (hashlib.sha256(f"{self.asked[question]} {question}".encode()).hexdigest() + ".json")
        reply = json.loads(record.read_text()) if record.exists() else None
        if not reply or reply["choices"][0]["finish_reason"] == "length" and written(reply) < longest:
            settings = {"max_tokens": longest, "seed": self.asked[question], "id_slot": self.slot}
            reply = self.forward("/chat/completions", asking | settings)
            if written(reply) >= longest:  # ik_llama.cpp says "stop" of a reply that it has cut
                reply["choices"][0]["finish_reason"] = "length"
            save(record, reply)
        choice = reply["choices"][0]
        if written(reply) > longest:
            content = choice["message"]["content"]
            choice["message"]["content"] = content[: len(content) * longest // written(reply)]
            choice["finish_reason"], reply["usage"]["completion_tokens"] = "length", longest
        reply["usage"]["total_tokens"] = reply["usage"]["prompt_tokens"] + written(reply)
        self.tokens += reply["usage"]["total_tokens"]
        self.transcript.append({"request": request, "reply": choice["message"]["content"]})
        return reply


def written(reply: Any) -> int:
    return int(reply["usage"]["completion_tokens"])


def save(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value, indent=1) + "\n")
    draft.replace(path)


class Handler(BaseHTTPRequestHandler):
    server: Meter

    def do_GET(self) -> None:
        self.answer(200, json.dumps(self.server.forward("/models")))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = self.server.calls.submit(self.server.complete, request)
        refusal = call.exception() if wait([call], PATIENCE).done else None
        if isinstance(refusal, urllib.error.HTTPError):
            self.answer(refusal.code, refusal.read().decode())
        else:
            self.stream(call)

    def stream(self, call: Future[Any]) -> None:
        """Sends comments until the reply is whole. An agent that gave up and asked again would be charged twice."""
        self.answer(200, "", "text/event-stream")
        while not wait([call], PATIENCE).done:
            self.wfile.write(b": waiting\n")
        reply = call.result()
        choice = reply["choices"][0]
        chunk = {**reply, "choices": [{**choice, "delta": choice["message"]}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def answer(self, status: int, body: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The transcripts are the log."""
