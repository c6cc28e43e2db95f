"""The HTTP service of `topolocate api`."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic.json_schema import SkipJsonSchema
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect

from topolocate.api import Resolver, Row
from topolocate.schemas.errors import InputError, SettingsError, TopolocateError, TransientError
from topolocate.schemas.resolve import AnswerSettings
from topolocate.schemas.version import VERSION
from topolocate.service_workers import Order, Workers
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.writers import dumps
from topolocate.tasks.resolve.repeats import counted_warnings

MAX_BYTES = 2_000_000  # of a request's body
MAX_TEXTS = 1000
MAX_CONNECTIONS = 256
#: After SIGTERM or Ctrl-C, the requests in hand have this long to finish.
GRACE_SECONDS = 3


class ResolveRequest(AnswerSettings):
    texts: list[str | dict[str, Any] | None] = Field(
        max_length=MAX_TEXTS,
        description="Strings, or records with `text` and optionally `id` and `toponyms`",
        examples=[["Floods closed the port of Mombasa."]],
    )
    corrections: list[dict[str, Any]] | None = Field(
        None, max_length=MAX_TEXTS, description="Rows of corrections.csv, in place of the server's"
    )
    areas: SkipJsonSchema[None] = None
    encoding: SkipJsonSchema[None] = None

    @field_validator("areas", "encoding", mode="before")
    @classmethod
    def _refuse_files(cls, value: Any) -> None:
        if value is not None:
            raise ValueError(
                "a request reads no file. Send texts as JSON, and start the service with --areas"
            )


class Rows(BaseModel):
    rows: list[Row]


class EupegRequest(BaseModel):
    text: str


def _reply(content: object, status: int = 200) -> Response:
    return Response(dumps(content), status, media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        detail = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
    else:
        detail = str(error)
    mendable = RequestValidationError | ValidationError | InputError | SettingsError
    status = (
        422 if isinstance(error, mendable) else 503 if isinstance(error, TransientError) else 500
    )
    return _reply({"detail": detail.encode(errors="backslashreplace").decode()}, status)


async def _gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _size(request: Request) -> int:
    return len(await request.body()) + len(request.scope["query_string"])


def create_app(
    resolver: Resolver, corrections: Path | None = None, areas: Path | None = None
) -> FastAPI:
    """`corrections` is a file to use in place of the workspace's, and `areas` a boundary file.

    Setting the event `app.state.stopping` gives up the requests in hand.
    """
    workers, stopping = Workers(resolver), asyncio.Event()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with counted_warnings(), closing(workers):
            yield

    async def answered(request: Request, order: Order) -> Response:
        """Works until there is an answer, or nobody to give it to."""
        work = asyncio.create_task(workers.answer(order))
        tasks = [work, asyncio.create_task(_gone(request)), asyncio.create_task(stopping.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if work.cancelled():
            raise TransientError("The service is stopping. Send the request again later.")
        return Response(work.result(), media_type="application/json")

    def options_of(asked: ResolveRequest) -> dict[str, Any]:
        if asked.by == "area" and areas is None:
            raise SettingsError("by: counts by area need a service started with --areas FILE.")
        own = asked.model_dump(exclude={"texts"}, exclude_defaults=True)
        return {"corrections": corrections, "areas": areas} | own

    app = FastAPI(title="topolocate", version=VERSION, lifespan=lifespan, redoc_url=None)
    app.state.stopping = stopping
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BYTES)
    for kind in (TopolocateError, RequestValidationError, ValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refusal)

    @app.post("/resolve", response_model=Rows)
    async def resolve(request: Request, asked: ResolveRequest) -> Response:
        """The rows of `topolocate resolve`. The other fields are its flags."""
        order = Order("resolve", asked.texts, options_of(asked), await _size(request))
        return await answered(request, order)

    @app.post("/geocode", response_model=Rows)
    async def geocode(request: Request, asked: ResolveRequest) -> Response:
        """The rows of `topolocate geocode`: one for each text, which is one location."""
        order = Order("geocode", asked.texts, options_of(asked), await _size(request))
        return await answered(request, order)

    @app.get("/lookup", response_model=Rows)
    async def lookup(
        request: Request,
        name: Annotated[str, Query(max_length=200)],
        within: str | None = None,
        top: Annotated[int | None, Query(ge=1)] = None,
    ) -> Response:
        """The gazetteer's entries for a name, likeliest first."""
        order = Order("lookup", name, {"within": within, "top": top}, await _size(request))
        return await answered(request, order)

    @app.get("/eupeg")
    async def eupeg(request: Request, text: str) -> Response:
        """The located toponyms of one text, as EUPEG asks a geoparser for them."""
        options = {"corrections": corrections, "estimate": True}  # papers are scored with them
        order = Order("resolve", [text], options, await _size(request), eupeg=True)
        return await answered(request, order)

    body = {"schema": EupegRequest.model_json_schema()}
    kinds = {"application/json": body, "application/x-www-form-urlencoded": body, "text/plain": {}}

    @app.post("/eupeg", openapi_extra={"requestBody": {"content": kinds}})
    async def eupeg_posted(request: Request, text: str | None = None) -> Response:
        """As GET, for a text of any length: the body is the text, or has it as `text`."""
        return await eupeg(request, await _posted_text(request) if text is None else text)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": VERSION}

    return app


async def _posted_text(request: Request) -> str:
    kind, body = request.headers.get("content-type", ""), await request.body()
    if "json" in kind:
        return EupegRequest.model_validate_json(body).text
    try:
        text = body.decode()
        # curl calls any body a form.
        is_form = "urlencoded" in kind and (text.startswith("text=") or "&text=" in text)
        return parse_qs(text, True, errors="strict")["text"][0] if is_form else text
    except UnicodeDecodeError:
        raise InputError("The body is not UTF-8.") from None


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        app: Any = self.config.app
        asyncio.get_running_loop().call_later(GRACE_SECONDS, app.state.stopping.set)
        await super().shutdown(sockets)


def serve(
    resolver: Resolver, corrections: Path | None, host: str, port: int, areas: Path | None = None
) -> None:
    """Answer until interrupted. A bad model or file fails before any request."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from None
    with listener:
        # Its connections inherit this. Without it, each reply's body waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        resolver.resolve("From Oslo.", corrections=corrections, areas=areas)
        address = f"[{host}]" if ":" in host else host
        log.info("Listening on http://%s:%d", address, listener.getsockname()[1])
        config = uvicorn.Config(
            create_app(resolver, corrections, areas),
            log_level="warning",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=GRACE_SECONDS + 2,  # for clients that stall
        )
        _Server(config).run([listener])
