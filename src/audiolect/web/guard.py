"""Keeps other web sites away from the explorer, and the explorer away from them."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class LocalOnly:
    """Refuses a Host that is not this computer, as in DNS rebinding, and requests that another site makes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("The explorer answers only its own page, on this computer.", 403)
        await (self._app if _is_own(scope) else refusal)(scope, receive, send_with_headers)


def _is_own(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    follows_a_link = scope["path"] == "/" and headers.get("sec-fetch-mode") == "navigate"
    return (
        _LOCAL_HOST.fullmatch(host) is not None
        and headers.get("origin", own_origin) == own_origin
        and (headers.get("sec-fetch-site", "none") in ("same-origin", "none") or follows_a_link)
    )
