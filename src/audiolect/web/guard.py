"""Keeps other users and other web sites away from the explorer, and the explorer away from them."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_NO_KEY = (
    "This address has no key, or that of an earlier run. Open the address that `audiolect serve` printed."
)
_OTHER_SITE = "The explorer answers only its own page, on this computer."


class Guard:
    """Refuses a request that lacks the key, comes from another site, or names a Host that is not this computer.

    The key is the first part of every path. A cookie would be sent to every port of this computer.
    """

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._root = app, f"/{key}" if key else ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        root, rest = scope["path"][: len(self._root)], scope["path"][len(self._root) :]
        app = self._app
        if not secrets.compare_digest(root.encode(), self._root.encode()):
            app = PlainTextResponse(_NO_KEY, 403)
        elif not _is_own(Headers(scope=scope), is_page=rest in ("", "/")):
            app = PlainTextResponse(_OTHER_SITE, 403)
        return await app({**scope, "root_path": self._root}, receive, send_with_headers)


def _is_own(headers: Headers, *, is_page: bool) -> bool:
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    follows_a_link = is_page and headers.get("sec-fetch-mode") == "navigate"
    return (
        _LOCAL_HOST.fullmatch(host) is not None
        and headers.get("origin", own_origin) == own_origin
        and (headers.get("sec-fetch-site", "none") in ("same-origin", "none") or follows_a_link)
    )
