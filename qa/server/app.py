"""The routes."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.middleware import Middleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from qa import __version__
from qa.core.errors import InputError
from qa.decoding.answers import Answers
from qa.documents import Documents
from qa.server import guards
from qa.server.following import following
from qa.server.messages import AsciiJson, Question, Refusal, Reply, Status, parse_question, reply
from qa.server.pages import add_pages
from qa.server.workers import Workers

if TYPE_CHECKING:
    from qa.reading.reader import Answerer

logger = logging.getLogger(__name__)
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

# /answer reads its own body, so that a request without a token or a place in the queue is refused before that.
QUESTION_BODY = {"required": True, "content": {"application/json": {"schema": Question.model_json_schema()}}}
REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    408: "The body did not arrive in time.",
    413: "The body is too large.",
    415: "The Content-Type is not application/json.",
    422: "A field is missing, unknown, empty or of the wrong type.",
    503: "The queue is full, or the folder cannot be read. Try again after Retry-After seconds.",
}


def create_app(
    reader: "Answerer",
    documents: Documents | None = None,
    *,
    host: str = "127.0.0.1",
    token: str | None = None,
    workers: Workers | None = None,
) -> FastAPI:
    """The application that `--mode=serve` runs.

    Args:
        documents: what a request without a context asks. They follow their files while the application runs.
        host: the address that it will listen on, which decides the Host headers that it accepts.
        token: what clients must send as a Bearer token. Any address but a loopback one needs it.
    """
    guards.check_exposure(host, token)
    queue = workers or Workers()

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with contextlib.nullcontext() if documents is None else following(documents.refresh):
            yield

    async def check_token(sent: Bearer) -> None:
        guards.check_token(sent.credentials if sent else None, token or "")

    needs_token = [Depends(check_token)] if token else []
    app = FastAPI(
        title="SpanQA",
        summary="Answers to questions, as slices of your own text.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        middleware=[
            Middleware(guards.DrainRefusedBody),
            Middleware(guards.ProtectiveHeaders),
            Middleware(TrustedHostMiddleware, allowed_hosts=guards.allowed_hosts(host), www_redirect=False),
        ],
    )

    @app.post(
        "/answer",
        dependencies=needs_token,
        response_model=Reply,
        responses={status: {"model": Refusal, "description": cause} for status, cause in REFUSALS.items()},
        openapi_extra={"requestBody": QUESTION_BODY},
    )
    async def answer(request: Request) -> Response:
        """Answer a question from the passage in `context`, or else from the served folder."""
        guards.check_body_headers(request)
        with queue.place():
            asked = parse_question(await guards.read_body(request))
            return await queue.run(request, lambda: AsciiJson(reply(_find(asked, reader, documents))))

    @app.get("/status", dependencies=needs_token)
    def status() -> Status:
        """What is served."""
        return Status(files=None if documents is None else len(documents.files))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Whether the server is up. This needs no token, and does not wait in the queue."""
        return {"status": "ok"}

    add_pages(app)
    return app


def _find(asked: Question, reader: "Answerer", documents: Documents | None) -> Answers:
    if asked.context is not None:
        try:
            return reader.answer(asked.question, asked.context, asked.top_k)
        except InputError as error:
            raise HTTPException(422, str(error)) from error
    if documents is None:
        raise HTTPException(422, "Send a context: this server was started without --context_path, so has no folder.")
    try:
        return documents.ask(asked.question, asked.top_k)
    except (InputError, OSError) as error:  # the message can hold this machine's paths, so it goes only to the log
        logger.warning("Could not answer from the documents: %s", error)
        cause = "The served folder cannot be read at the moment. The server's log says why."
        raise HTTPException(503, cause, {"Retry-After": "5"}) from error
