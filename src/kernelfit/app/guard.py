"""Keeps the page to the person at this computer.

Listening on loopback is not enough: any site open in the browser can send requests there, or point its own
name at 127.0.0.1.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_UPLOAD_BYTES = 100_000_000

# The framework compiles its templates in the browser, hence the two unsafe words. No other host is allowed.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'; form-action 'self'"


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
                )
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        if refusal is None:
            await self._app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refusal(scope, receive, send)

    def _refusal(self, headers: Headers) -> PlainTextResponse | None:
        host = headers.get("host", "")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page answers only to its own address.", 403)
        # A body of unstated length could be of any length. The margin is for the form around a file.
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_UPLOAD_BYTES + 100_000:
            return PlainTextResponse(f"An upload must state its length, of at most {MOST_UPLOAD_BYTES:,} bytes.", 413)
        return None
