"""Who may ask, and how much."""

import asyncio
import contextlib
import ipaddress
import secrets

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qa.core.errors import InputError
from qa.core.limits import MAX_REQUEST_BYTES

BODY_SECONDS = 30  # a stalled upload holds a place in the queue, and delays a shutdown, for no longer
DRAIN_SECONDS = 2
CLIENT_LEFT = 499  # a status that nobody receives

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to serve other machines without a token, or with one that no client could send."""
    if token and not all("!" <= character <= "~" for character in token):
        raise InputError("SPANQA_TOKEN must be ASCII, without spaces.")
    if not token and not _is_loopback(host):
        raise InputError(
            f"Other machines could reach --host={host}, so it needs a token. Set SPANQA_TOKEN to a long random "
            "secret, such as the output of: openssl rand -hex 16"
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def allowed_hosts(host: str) -> list[str]:
    """The Host headers to accept. Else a web site could point its own name at this machine, and read the answers."""
    if host in ("0.0.0.0", "::"):
        return ["*"]  # every name of the machine is meant, and such a site has no token
    return [in_url(host), "localhost", "127.0.0.1", "[::1]"]


def check_token(sent: str | None, token: str) -> None:
    if sent is None or not secrets.compare_digest(sent.encode(), token.encode()):
        cause = "This server needs a token." if sent is None else "The token is wrong."
        raise HTTPException(401, f"{cause} Send 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"})


def check_body_headers(request: Request) -> None:
    """Another site's page can post a form or plain text here unasked, but not JSON."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HTTPException(415, "Send JSON, with the header 'Content-Type: application/json'.")
    _check_size(int(request.headers.get("content-length", 0)))


async def read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError as error:
        raise HTTPException(408, f"The body took over {BODY_SECONDS} seconds to arrive.") from error
    except ClientDisconnect as error:
        raise HTTPException(CLIENT_LEFT, "The client left.") from error
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise HTTPException(
            413, f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes. Put a long text in the served folder."
        )


class ProtectiveHeaders:
    """Adds `HEADERS` to every response."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)


class DrainRefusedBody:
    """Sends an early refusal at once, and then discards the rest of the request for a moment.

    If the connection closed while the client was still sending, it would see a broken pipe in place of the cause.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        more_to_come = scope.get("method") == "POST"

        async def receive_and_note() -> Message:
            nonlocal more_to_come
            message = await receive()
            more_to_come = message.get("more_body", False)
            return message

        async def send_then_drain(message: Message) -> None:
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if not (is_last and more_to_come):
                await send(message)
                return
            await send({**message, "more_body": True})
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    while more_to_come:
                        await receive_and_note()
            await send({"type": "http.response.body"})

        await self.app(scope, receive_and_note, send_then_drain)
