"""Answers questions. Small ones that wait together share a search, which changes no answer."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import TypeAlias

from starlette.concurrency import run_in_threadpool

from tonari.encoding.schema import Values
from tonari.model.predictions import Extras, answers_in_steps
from tonari.model.predictor import Predictor
from tonari.model.table_writers import json_records
from tonari.server.predict_request import PredictRequest
from tonari.server.request_rows import values_of

MAX_SHARING_ROWS = 32  # a question with more has a thread of its own, and so holds up no other

Answer: TypeAlias = list[str] | Exception  # each row's JSON, or else why there is none


def _records(predictor: Predictor, question: PredictRequest, values: Values) -> list[str]:
    extras = Extras((), question.proba, question.explain, question.where, question.coverage)
    steps = answers_in_steps(predictor, values, extras)
    return list(json_records(answers for _, answers in steps))


def answer(predictor: Predictor, question: PredictRequest) -> list[str]:
    """Each row's answer, as `predict --json` writes it."""
    return _records(predictor, question, values_of(predictor, question.rows))


def answer_alike(predictor: Predictor, questions: Sequence[PredictRequest]) -> list[Answer]:
    """Answer questions that differ only in their rows. One's fault is no other's."""
    try:
        first, *others = (values_of(predictor, question.rows) for question in questions)
        records = iter(_records(predictor, questions[0], first.followed_by(*others)))
    except Exception as error:
        if len(questions) == 1:
            return [error]
        return [found for each in questions for found in answer_alike(predictor, [each])]
    return [list(itertools.islice(records, len(question.rows))) for question in questions]


class Answerer:
    """Gathers the small questions that come while one search runs, for the next."""

    def __init__(self) -> None:
        self._waiting: dict[object, list[tuple[PredictRequest, asyncio.Future[Answer]]]] = {}
        self._turn = asyncio.Lock()

    async def ask(self, predictor: Predictor, question: PredictRequest) -> list[str]:
        if len(question.rows) > MAX_SHARING_ROWS or question.explain:
            return await run_in_threadpool(answer, predictor, question)
        kind = predictor, question.proba, question.coverage, repr(question.where)
        reply: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        is_first = kind not in self._waiting
        self._waiting.setdefault(kind, []).append((question, reply))
        if is_first:
            await asyncio.shield(self._answer_waiting(predictor, kind))
        if isinstance(found := await reply, Exception):
            raise found
        return found

    async def _answer_waiting(self, predictor: Predictor, kind: object) -> None:
        async with self._turn:
            questions, replies = zip(*self._waiting.pop(kind), strict=True)
            answers = await asyncio.to_thread(answer_alike, predictor, questions)
        for reply, found in zip(replies, answers, strict=True):
            if not reply.cancelled():
                reply.set_result(found)
