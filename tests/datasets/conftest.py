"""A loopback HTTP server with scripted faults."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vibrolab.datasets._download import transfer


class FaultInjectingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers.get("Range")))
        fault = server.faults.pop(0) if server.faults else None
        body = server.files.get(self.path)
        status = 429 if fault == "bare 429" else fault  # a bare one has no Retry-After
        if body is None or isinstance(status, int):
            self.send_response(status or 404)
            if fault == 429:
                self.send_header("Retry-After", "1")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        is_range_request = self.headers.get("Range") and fault != "ignore range"
        body = body[int(self.headers["Range"][6:-1]) :] if is_range_request else body
        self.send_response((206 if body else 416) if is_range_request else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "truncate" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(no_data, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultInjectingHandler) as httpd:
        httpd.files, httpd.faults, httpd.requests = {}, [], []
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("VIBROLAB_MIRROR", httpd.url)  # replaces every other source
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("VIBROLAB_OFFLINE")
        monkeypatch.setattr(transfer, "_BACKOFF_FACTOR_S", 0)
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()
