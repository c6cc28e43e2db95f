"""Serve the review page on loopback, to its own user's browser and to no other site's page."""

import json
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.resolve.review_session import Session

MAX_REQUEST = 2**23  # bytes
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "origin",  # the path is the secret
    "X-Content-Type-Options": "nosniff",
}


class _Saving(BaseModel):
    changes: list[dict[str, str | int | float | None]]
    since: int


class _Search(BaseModel):
    text: str = Field(min_length=1, max_length=200)


class ReviewServer(ThreadingHTTPServer):
    """Its address holds a secret, since the machine's other users can reach loopback too."""

    session: Session

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.secret, self.lock = secrets.token_urlsafe(16), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each request would only print the secret."""

    def _send(self, status: HTTPStatus, body: str | bytes, kind: str = "text/plain") -> None:
        body = body.encode(errors="backslashreplace") if isinstance(body, str) else body
        about = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in (_HEADERS | about).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def _route(self) -> str | None:
        """What follows the secret, if the request is the page's own."""
        host = self.headers.get("Host", "")
        secret, slash, route = self.path.removeprefix("/").partition("/")
        allowed = (
            # Another site can point a name of its own at 127.0.0.1.
            host.partition(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
            and secrets.compare_digest(secret.encode(), self.server.secret.encode())
        )
        return route if allowed and slash else None

    def _reply(self, route: str) -> tuple[str | bytes, str] | None:
        session, length = self.server.session, self.headers.get("Content-Length", "")
        if (self.command, route) == ("GET", ""):
            with self.server.lock:
                return session.page(), "text/html"
        sound = self.headers.get_content_type() == "application/json" and length.isdecimal()
        if not (sound and int(length) <= MAX_REQUEST and route in ("corrections", "places")):
            return None
        body = self.rfile.read(int(length))
        with self.server.lock:
            if route == "places":
                reply: object = session.places(_Search.model_validate_json(body).text)
            else:
                asked = _Saving.model_validate_json(body)
                reply = session.correct(asked.changes, asked.since)
        return json.dumps(reply, separators=(",", ":")), "application/json"

    def do_GET(self) -> None:
        if (route := self._route()) is None:
            message = "Paste the whole address that `topolocate review` printed into the browser."
            return self._send(HTTPStatus.FORBIDDEN, message)
        try:
            reply = self._reply(route)
        except ValidationError:
            reply = None
        except (TopolocateError, OSError) as error:
            return self._send(HTTPStatus.CONFLICT, str(error))
        if reply is None:
            return self._send(HTTPStatus.BAD_REQUEST, "The review page makes no such request.")
        return self._send(HTTPStatus.OK, *reply)

    do_POST = do_GET
