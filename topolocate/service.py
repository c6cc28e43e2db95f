"""The HTTP service of `topolocate api`."""

import asyncio
import socket
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated, Any
from urllib.parse import parse_qs

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from topolocate.api import Resolver, Row
from topolocate.schemas.errors import InputError, SettingsError, TopolocateError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings, ResolveSettings
from topolocate.schemas.version import VERSION
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.writers import dumps
from topolocate.tasks.resolve.objects import document_of
from topolocate.tasks.resolve.pipeline import Result
from topolocate.tasks.resolve.repeats import counted_warnings
from topolocate.tasks.resolve.rows import table

MAX_BYTES = 2_000_000  # of a request's body
MAX_TEXTS = 1000
MAX_CONNECTIONS = 256


class ResolveRequest(AnswerSettings):
    texts: list[str | dict[str, Any] | None] = Field(
        max_length=MAX_TEXTS,
        description="Strings, or records with `text` and optionally `id` and `toponyms`",
        examples=[["Floods closed the port of Mombasa."]],
    )
    corrections: list[dict[str, Any]] | None = Field(
        None, max_length=MAX_TEXTS, description="Rows of corrections.csv, in place of the server's"
    )


class Rows(BaseModel):
    rows: list[Row]


class EupegRequest(BaseModel):
    text: str


@dataclass(frozen=True)
class _Order:
    documents: list[Document]
    settings: ResolveSettings
    rows: Future[list[Row]] = field(default_factory=Future)


class _Batcher:
    """One thread has the model. Requests that wait for it with equal settings share a batch."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._pipeline = resolver, resolver._pipeline
        self._waiting: SimpleQueue[_Order] = SimpleQueue()
        self.thread = ThreadPoolExecutor(1, "resolver")

    async def rows(self, texts: list[Any], options: dict[str, Any]) -> list[Row]:
        settings = self._resolver._settings(options)
        order = _Order([document_of(text, at, settings) for at, text in enumerate(texts)], settings)
        self._waiting.put(order)
        self.thread.submit(self._drain)
        return await asyncio.wrap_future(order.rows)

    def _drain(self) -> None:
        batches: dict[object, list[_Order]] = {}
        for order in [self._waiting.get() for _ in range(self._waiting.qsize())]:
            if order.rows.set_running_or_notify_cancel():
                # One request's texts must not inform another's.
                key = id(order) if order.settings.context else repr(order.settings)
                batches.setdefault(key, []).append(order)
        for orders in batches.values():
            self._answer(orders)

    def _answer(self, orders: list[_Order]) -> None:
        settings = orders[0].settings
        documents = [document for order in orders for document in order.documents]
        try:
            results = self._pipeline.results(documents, settings=settings)
            answers = [
                self._rows(list(islice(results, len(o.documents))), settings) for o in orders
            ]
        except Exception as error:
            if len(orders) == 1:
                orders[0].rows.set_exception(error)
            else:  # only the request that caused it is to fail
                for order in orders:
                    self._answer([order])
        else:
            for order, rows in zip(orders, answers, strict=True):
                order.rows.set_result(rows)

    def _rows(self, results: list[Result], settings: ResolveSettings) -> list[Row]:
        groups = table(results, settings, self._pipeline.gazetteer).groups
        return [row for rows in groups for row in rows]


def _reply(content: object, status: int = 200) -> Response:
    return Response(dumps(content), status, media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        detail = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
    else:
        detail = str(error)
    mendable = RequestValidationError | ValidationError | InputError | SettingsError
    printable = detail.encode(errors="backslashreplace").decode()
    return _reply({"detail": printable}, 422 if isinstance(error, mendable) else 500)


def _as_eupeg(row: Row) -> Row:
    place = {"placename": row["place_name"], "placetype": row["feature"]}
    known = {key: value for key, value in place.items() if value}
    span = {"start": row["start"], "end": row["end"], "phrase": row["text"]}
    return span | {"place": known | {"footprint": [[row["lon"], row["lat"]]]}}


def create_app(resolver: Resolver, corrections: Path | None = None) -> FastAPI:
    """`corrections` is a file to use in place of the workspace's."""
    batcher = _Batcher(resolver)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with counted_warnings(), batcher.thread:
            yield

    app = FastAPI(title="topolocate", version=VERSION, lifespan=lifespan, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BYTES)
    for kind in (TopolocateError, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _refusal)

    @app.post("/resolve", response_model=Rows)
    async def resolve(request: ResolveRequest) -> Response:
        """The rows of `topolocate resolve`. The other fields are its flags."""
        options = request.model_dump(exclude={"texts"}, exclude_defaults=True)
        rows = await batcher.rows(request.texts, {"corrections": corrections} | options)
        return _reply({"rows": rows})

    @app.get("/lookup", response_model=Rows)
    async def lookup(
        name: Annotated[str, Query(max_length=200)],
        within: str | None = None,
        top: Annotated[int | None, Query(ge=1)] = None,
    ) -> Response:
        """The gazetteer's entries for a name, likeliest first."""
        found = batcher.thread.submit(resolver.lookup, name, within=within, top=top)
        rows = await asyncio.wrap_future(found)
        return _reply({"rows": rows})

    @app.get("/eupeg")
    async def eupeg(text: str) -> Response:
        """The located toponyms of one text, as EUPEG asks a geoparser for them."""
        rows = await batcher.rows([text], {"corrections": corrections})
        return _reply({"toponyms": [_as_eupeg(row) for row in rows if row["lat"] is not None]})

    body = {"schema": EupegRequest.model_json_schema()}
    kinds = {"application/json": body, "application/x-www-form-urlencoded": body, "text/plain": {}}

    @app.post("/eupeg", openapi_extra={"requestBody": {"content": kinds}})
    async def eupeg_posted(request: Request, text: str | None = None) -> Response:
        """As GET, for a text of any length: the body is the text, or has it as `text`."""
        return await eupeg(await _posted_text(request) if text is None else text)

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


def serve(resolver: Resolver, corrections: Path | None, host: str, port: int) -> None:
    """Answer until interrupted. A bad model or file of corrections fails before any request."""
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
        resolver.resolve("From Oslo.", corrections=corrections)
        address = f"[{host}]" if ":" in host else host
        log.info("Listening on http://%s:%d", address, listener.getsockname()[1])
        app = create_app(resolver, corrections)
        config = uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)
        uvicorn.Server(config).run([listener])
