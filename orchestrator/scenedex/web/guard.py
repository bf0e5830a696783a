"""Keep other sites and strangers out."""

import hashlib
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenedex.network import is_loopback

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The page's own files are open to all. The API needs the token, as a bearer or by signing in."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._session = hashlib.sha256(f"scenedex session {token}".encode()).hexdigest()
        # Cookies ignore ports, so servers with different tokens need different names.
        self._cookie = f"scenedex-{hashlib.sha256(self._session.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _answer(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # A hostile name that resolves to this machine shows in Host. It would have no token.
        if not self._token and not _names_loopback(host):
            return _refusal(403, "this server answers only to localhost")
        if not request.scope["path"].startswith("/api/"):
            return None
        foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "requests from other sites are refused")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        known = _same(bearer, self._token or "") or _same(
            request.cookies.get(self._cookie, ""), self._session
        )
        if self._token and not known:
            return _refusal(401, "this server needs its token")
        if request.scope["path"] == "/api/session":
            response = JSONResponse({})
            response.set_cookie(self._cookie, self._session, httponly=True, samesite="strict")
            return response
        return None


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status)
