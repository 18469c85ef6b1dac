"""A loopback stand-in for the hosts of pretrained networks."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    """Answers the real clients with `content`, or with a refusal while there is none."""

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.content, self.requests = b"", 0
        url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"HF_ENDPOINT": url, "HF_HOME": str(cache), "LRFACE_EDGEFACE_URL": f"{url}/edgeface_xs_q.pt"}
        self.environment["HF_HUB_ETAG_TIMEOUT"] = "10"  # one that is inherited may be more than a socket can wait
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.content
        self.server.requests += 1
        self.send_response(200 if content else 403)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", "1" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)
