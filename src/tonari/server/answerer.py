"""Answers questions, each in a queue with others of like work, so that none waits for a larger one.

Small ones that wait together share a search, which changes no answer.
"""

import asyncio
import bisect
import itertools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from starlette.exceptions import HTTPException

from tonari._utils import progress, web
from tonari._utils.workers import available_cores
from tonari.model.predictions import Answering, Extras
from tonari.model.predictor import Predictor
from tonari.model.stored_rows import StoredRows
from tonari.model.table_writers import json_records
from tonari.server.predict_request import PredictRequest
from tonari.server.request_rows import values_of
from tonari.server.work import MAX_REPLY_BYTES, Work

MAX_SHARING_ROWS, MAX_SHARING_WORK = 32, 4000
QUEUE_BOUNDS = 20_000, 250_000  # the work that parts the queues of the other questions

Answer: TypeAlias = list[str] | Exception  # each row's JSON, or else why there is none


def _queries(predictor: Predictor, question: PredictRequest) -> StoredRows:
    values, tags = (
        values_of(predictor, question.rows),
        predictor.intake.tags(question.rows, question.same),
    )
    return StoredRows(values, np.arange(values.size), tags)


def _records(predictor: Predictor, question: PredictRequest, queries: StoredRows) -> list[str]:
    extras = Extras((), question.proba, question.explain, question.where, question.coverage)
    steps = Answering(predictor, extras).steps(queries)
    records: list[str] = []
    size, advance = 0, progress.reporter(len(queries))
    for record in json_records(step.columns for step in steps):
        if (size := size + len(record)) > MAX_REPLY_BYTES:
            fitting = f"Send at most {len(records):,} such rows at a time, or ask for less."
            raise HTTPException(413, f"A reply may hold {MAX_REPLY_BYTES:,} bytes. {fitting}")
        records.append(record)
        advance(1)  # an abandoned request stops here
    return records


def answer(predictor: Predictor, question: PredictRequest) -> list[str]:
    """Each row's answer, as `predict --json` writes it."""
    return _records(predictor, question, _queries(predictor, question))


def answer_alike(predictor: Predictor, questions: Sequence[PredictRequest]) -> list[Answer]:
    """Answer questions that differ only in their rows. One's fault is no other's."""
    try:
        first, *others = (_queries(predictor, question) for question in questions)
        records = iter(_records(predictor, questions[0], first.followed_by(*others)))
    except Exception as error:
        if len(questions) == 1:
            return [error]
        return [found for each in questions for found in answer_alike(predictor, [each])]
    return [list(itertools.islice(records, len(question.rows))) for question in questions]


class Answerer:
    """Gathers the small questions that come while one search runs, for the next."""

    def __init__(self) -> None:
        self._searches: set[asyncio.Task[None]] = set()  # the loop alone would not keep them
        self._waiting: dict[object, list[tuple[PredictRequest, asyncio.Future[Answer]]]] = {}
        self._turns = asyncio.Lock(), asyncio.Lock()  # a new filter may have an index to build
        # Much of the work holds the GIL, so more threads would only slow the small questions.
        threads = max(1, available_cores() // 4)
        self._queues = [asyncio.Semaphore(threads) for _ in range(len(QUEUE_BOUNDS) + 1)]

    async def ask(self, predictor: Predictor, question: PredictRequest, work: Work) -> list[str]:
        """Each row's answer. If this is cancelled, the work stops."""
        if len(question.rows) > MAX_SHARING_ROWS or question.explain or work.own > MAX_SHARING_WORK:
            async with self._queues[bisect.bisect(QUEUE_BOUNDS, sum(work))]:
                return await web.on_thread(lambda: answer(predictor, question))
        kind = predictor, question.proba, question.coverage, repr((question.where, question.same))
        reply: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        if kind not in self._waiting:
            turn = self._turns[bool(question.where or question.same)]
            self._searches.add(task := asyncio.create_task(self._answer(predictor, kind, turn)))
            task.add_done_callback(self._searches.remove)
        self._waiting.setdefault(kind, []).append((question, reply))
        if isinstance(found := await reply, Exception):
            raise found
        return found

    async def _answer(self, predictor: Predictor, kind: object, turn: asyncio.Lock) -> None:
        async with turn:
            if not (wanted := [each for each in self._waiting.pop(kind) if not each[1].done()]):
                return
            questions, replies = zip(*wanted, strict=True)
            answers = await asyncio.to_thread(answer_alike, predictor, questions)
        for reply, found in zip(replies, answers, strict=True):
            if not reply.cancelled():
                reply.set_result(found)
