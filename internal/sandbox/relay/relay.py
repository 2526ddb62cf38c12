"""The sandbox's end of a gateway. gateway.go describes the frames."""

import contextlib
import itertools
import queue
import socket
import struct
import sys
import threading
from typing import Dict

queues: Dict[int, "queue.Queue[bytes]"] = {}
numbers = itertools.count(1)
output = threading.Lock()


def frame(number: int, data: bytes) -> None:
    with output:
        sys.stdout.buffer.write(struct.pack(">II", number, len(data)) + data)
        sys.stdout.buffer.flush()


def download(client: socket.socket, waiting: "queue.Queue[bytes]") -> None:
    with contextlib.suppress(OSError):
        for data in iter(waiting.get, b""):
            client.sendall(data)
        client.shutdown(socket.SHUT_RDWR)


def upload(client: socket.socket, number: int) -> None:
    with client, contextlib.suppress(OSError):
        for data in iter(lambda: client.recv(65536), b""):
            frame(number, data)
    queues.pop(number).put(b"")
    frame(number, b"")


def accept(listener: socket.socket) -> None:
    while True:
        client, number = listener.accept()[0], next(numbers)
        queues[number] = queue.Queue()
        frame(number, b"%d" % listener.getsockname()[1])
        threading.Thread(target=download, args=(client, queues[number]), daemon=True).start()
        threading.Thread(target=upload, args=(client, number), daemon=True).start()


for port in sys.argv[1:]:
    with contextlib.suppress(OSError):
        server = socket.socket()
        server.bind(("127.0.0.1", int(port)))
        server.listen(512)
        threading.Thread(target=accept, args=(server,), daemon=True).start()
frame(0, b"")
for header in iter(lambda: sys.stdin.buffer.read(8), b""):
    target, size = struct.unpack(">II", header)
    queues.get(target, queue.Queue()).put(sys.stdin.buffer.read(size))
