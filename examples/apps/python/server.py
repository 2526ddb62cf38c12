import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prices import TITLE, total


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<h1>{TITLE}</h1><p>Total: {total([3, 4])}</p>".encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Shop).serve_forever()
