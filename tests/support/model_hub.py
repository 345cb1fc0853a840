"""A stand-in for the Hugging Face Hub on loopback, which serves one model to the real client."""

import json
import re
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_LISTING = re.compile(r"/api/models/[^/]+/[^/]+(?:/revision/(\w+))?")
_FILE = re.compile(r"/[^/]+/[^/]+/resolve/(\w+)/(.+)")


class ModelHub(ThreadingHTTPServer):
    """`commits` holds each commit's files by name. Any other revision gets the status `refusal`."""

    def __init__(self, commits, main):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.main = commits, main
        self.refusal = 404
        # Whether it lists main's files for a revision whose files it then refuses.
        self.lists_any_revision = False
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path):
        """Returns the status, the commit and the body."""
        listing = _LISTING.fullmatch(path)
        asked = listing or _FILE.fullmatch(path)
        if asked is None:
            return 404, "", b""
        is_main = asked[1] in (None, "main") or (listing and self.lists_any_revision)
        commit = self.main if is_main else asked[1]
        if commit not in self.commits:
            return self.refusal, "", b""
        files = self.commits[commit]
        if listing:
            siblings = [{"rfilename": name} for name in files]
            return 200, commit, json.dumps({"id": "test/tiny", "sha": commit, "siblings": siblings}).encode()
        return (200, commit, files[asked[2]]) if asked[2] in files else (404, commit, b"")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, commit, body = self.server.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        """Keeps the tests' output clean."""
