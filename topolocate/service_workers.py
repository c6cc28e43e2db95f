"""Answer the service's requests, so that a long one holds up no short one and can be stopped.

Short requests are answered in one thread of the server. A long one gets a process to itself, since
only a process can be ended in the middle of its work.
"""

import asyncio
import time
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from queue import Empty, PriorityQueue
from typing import Any, Literal

from topolocate.api import Resolver, Row
from topolocate.schemas.errors import TransientError
from topolocate.tasks.engine.parallel import worker_pool
from topolocate.tasks.io.writers import dumps
from topolocate.tasks.resolve.objects import document_of
from topolocate.tasks.resolve.rows import table

#: The most bytes in a short request, and in a batch of them: a page or two of text.
SHORT_BYTES = 8000
#: Long requests at work at once. Each process holds a copy of the model.
PROCESSES = 3
#: A short request lets smaller ones that come later go first, for at most this long.
_YIELD_SECONDS = 5


@dataclass(frozen=True)
class Order:
    """A call of one of the Resolver's methods."""

    method: Literal["resolve", "geocode", "lookup"]
    subject: Any  # the texts, or the name
    options: dict[str, Any]
    size: int  # of the request, in bytes
    eupeg: bool = False


def _as_eupeg(row: Row) -> Row:
    place = {"placename": row["place_name"], "placetype": row["feature"]}
    known = {key: value for key, value in place.items() if value}
    span = {"start": row["start"], "end": row["end"], "phrase": row["text"]}
    return span | {"place": known | {"footprint": [[row["lon"], row["lat"]]]}}


def _body(order: Order, rows: list[Row]) -> bytes:
    if order.eupeg:
        return dumps({"toponyms": [_as_eupeg(row) for row in rows if row["lat"] is not None]})
    return dumps({"rows": rows})


def _answer(resolver: Resolver, order: Order) -> bytes:
    return _body(order, getattr(resolver, order.method)(order.subject, **order.options))


def _answer_together(resolver: Resolver, orders: list[Order]) -> list[bytes]:
    """Orders to resolve with the same options, in one batch."""
    pipeline, settings = resolver._pipeline, resolver._settings(orders[0].options)
    documents = (document_of(t, at, settings) for o in orders for at, t in enumerate(o.subject))
    results = pipeline.results(documents, settings=settings)
    bodies = []
    for order in orders:
        own = table(list(islice(results, len(order.subject))), settings, pipeline.gazetteer)
        bodies.append(_body(order, [row for rows in own.groups for row in rows]))
    return bodies


@dataclass(order=True)
class _Waiting:
    due: float
    order: Order = field(compare=False)
    body: Future[bytes] = field(default_factory=Future, compare=False)

    @property
    def batch(self) -> object:
        """Equal for those that may share one. A request's texts must not inform another's."""
        shares = self.order.method == "resolve" and not self.order.options.get("context")
        return repr(self.order.options) if shares else id(self)


class _ShortLane:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._waiting: PriorityQueue[_Waiting] = PriorityQueue()
        self._thread = ThreadPoolExecutor(1, "resolver")

    async def answer(self, order: Order) -> bytes:
        waiting = _Waiting(time.monotonic() + _YIELD_SECONDS * order.size / SHORT_BYTES, order)
        self._waiting.put(waiting)
        self._thread.submit(self._take_some)
        return await asyncio.wrap_future(waiting.body)

    def _take_some(self) -> None:
        batches: dict[object, list[_Waiting]] = {}
        size = 0
        while size < SHORT_BYTES:
            try:
                waiting = self._waiting.get_nowait()
            except Empty:
                break
            if size and size + waiting.order.size > SHORT_BYTES:
                self._waiting.put(waiting)
                break
            if waiting.body.set_running_or_notify_cancel():
                batches.setdefault(waiting.batch, []).append(waiting)
                size += waiting.order.size
        for batch in batches.values():
            self._work(batch)

    def _work(self, batch: list[_Waiting]) -> None:
        first, *others = orders = [waiting.order for waiting in batch]
        try:
            resolver = self._resolver
            bodies = _answer_together(resolver, orders) if others else [_answer(resolver, first)]
        except Exception as error:
            if others:  # only the request that caused it is to fail
                for waiting in batch:
                    self._work([waiting])
            else:
                batch[0].body.set_exception(error)
        else:
            for waiting, body in zip(batch, bodies, strict=True):
                waiting.body.set_result(body)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


class _LongLane:
    """A process starts when there is none idle, and is kept unless its work is given up."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._room = resolver, asyncio.Semaphore(PROCESSES)
        self._idle: list[Any] = []

    def _start(self, order: Order) -> tuple[Any, Future[bytes]]:
        while self._idle:
            with suppress(BrokenExecutor):  # it was killed while it was idle
                pool = self._idle.pop()
                pool.submit(int).result()  # a pool learns of that only a moment later
                return pool, pool.submit(_answer, self._resolver, order)
        return (pool := worker_pool(1)), pool.submit(_answer, self._resolver, order)

    async def answer(self, order: Order) -> bytes:
        async with self._room:
            pool, future = self._start(order)
            try:
                work = asyncio.wrap_future(future)
                # A pool that is killed fails its futures, so they must not be cancelled before.
                work.add_done_callback(lambda done: done.cancelled() or done.exception())
                return await asyncio.shield(work)
            except (asyncio.CancelledError, BrokenExecutor) as error:
                dead, pool = pool, None
                await asyncio.to_thread(dead.shutdown, kill_workers=True)
                if isinstance(error, asyncio.CancelledError):
                    raise
                raise TransientError(
                    "The process with this request was killed, perhaps for lack of memory. "
                    "Send it again, or in parts."
                ) from None
            finally:
                self._idle += [pool] if pool else []

    def close(self) -> None:
        for pool in self._idle:
            pool.shutdown(kill_workers=True)


class Workers:
    def __init__(self, resolver: Resolver) -> None:
        self._short, self._long = _ShortLane(resolver), _LongLane(resolver)

    async def answer(self, order: Order) -> bytes:
        """The body of the reply. To cancel this is to stop the work."""
        return await (self._short if order.size <= SHORT_BYTES else self._long).answer(order)

    def close(self) -> None:
        self._long.close()
        self._short.close()
