"""Measures what a model call costs its server."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Clock:
    """Reads a process's processor time, shared equally among the calls that it serves. Without one, the wall clock."""

    def __init__(self, pid: int | None) -> None:
        self.pid, self.lock, self.calls = pid, threading.Lock(), 0
        self.used, self.share = 0.0, 0.0

    def read(self, joining: int = 0) -> float:
        if self.pid is None:
            return time.monotonic()
        with self.lock:
            fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
            used = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
            if self.calls:
                self.share += (used - self.used) / self.calls
            self.used, self.calls = used, self.calls + joining
            return self.share

    @contextmanager
    def call(self) -> Iterator[float]:
        """Yields the reading at the call's start."""
        began = self.read(joining=1)
        try:
            yield began
        finally:
            self.read(joining=-1)
