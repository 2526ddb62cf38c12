"""Stands between every agent and the model server, so that all are sampled, capped and counted alike."""

from __future__ import annotations

import json
import os
import re
import threading
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from clock import Clock

TEMPERATURE = 0.5
LONGEST_REPLY = 400
# Seconds for which a streaming agent hears nothing.
PATIENCE = 120
# Test output differs from run to run in these, and in nothing that matters.
NOISE = re.compile(r"0x[0-9a-f]{6,}|\b\d+\.\d+s\b")


@dataclass
class Usage:
    """What one agent has used on one bug."""

    # For an agent that has no budget of its own: no call is made once the last one, repeated, would not fit.
    limit: int | None = None
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    last: int = 0
    asked: Counter[str] = field(default_factory=Counter)
    transcript: list[dict[str, str]] = field(default_factory=list)


class Meter(HTTPServer):
    """An agent that asks what another has asked gets the same reply, and is charged the same for it.

    So the arms of a bug differ only from where their prompts do, and chance between them is smaller.
    """

    def __init__(self, upstream: str, model: str, clock: Clock) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.model, self.clock = upstream.rstrip("/"), model, clock
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.usage = Usage()
        self.replies: dict[tuple[str, int, int], tuple[Any, float]] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def forward(self, path: str, body: Any = None) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY', '')}"}
        request = urllib.request.Request(self.upstream + path, body and json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def complete(self, messages: list[dict[str, str]], longest: int) -> Any:
        usage, question = self.usage, NOISE.sub("", json.dumps(messages))
        usage.asked[question] += 1
        key = (question, usage.asked[question], longest)
        if key not in self.replies:
            sampling = {"max_tokens": longest, "temperature": TEMPERATURE, "seed": usage.asked[question]}
            with self.clock.call() as began:
                reply = self.forward("/chat/completions", {"model": self.model, "messages": messages, **sampling})
                self.replies[key] = reply, self.clock.read() - began
        reply, seconds = self.replies[key]
        usage.last = reply["usage"]["total_tokens"]
        usage.calls, usage.tokens, usage.seconds = usage.calls + 1, usage.tokens + usage.last, usage.seconds + seconds
        usage.transcript.append({"told": messages[-1]["content"], "said": reply["choices"][0]["message"]["content"]})
        return reply


class Handler(BaseHTTPRequestHandler):
    server: Meter

    def do_GET(self) -> None:
        self.answer(200, json.dumps(self.server.forward("/models")))

    def do_POST(self) -> None:
        request, usage = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.usage
        if usage.limit is not None and usage.tokens + usage.last > usage.limit:
            return self.answer(401, json.dumps({"error": {"message": "the budget is used up"}}))
        messages = [{"role": each["role"], "content": each["content"]} for each in request["messages"]]
        longest = min(request.get("max_tokens") or LONGEST_REPLY, LONGEST_REPLY)
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(self.server.complete, messages, longest)
            if request.get("stream") and not (wait([call], PATIENCE).done and call.exception()):
                return self.stream(call)
        try:
            self.answer(200, json.dumps(call.result()))
        except urllib.error.HTTPError as refusal:
            self.answer(refusal.code, refusal.read().decode())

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
