"""A small model and a huge table: a task for each part of a Parquet folder."""

import asyncio
import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import distributed

from tonari._utils.atomic_files import new_folder
from tonari._utils.notices import Notice, Notices
from tonari._utils.workers import spans, thread_count
from tonari.dask.graph import naming
from tonari.data.formats import parquet
from tonari.data.names import find_column
from tonari.data.tables import table_rows
from tonari.model import storage, table_writers
from tonari.model.contents import Contents
from tonari.model.predictions import Answering, Extras
from tonari.model.predictor import Predictor

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
PART_ROWS = 1 << 20  # a larger file is shared among tasks, by its row groups

_Part: TypeAlias = tuple[Any, list[int], Path]  # a file, some of its row groups, and their output
_Counts: TypeAlias = tuple[int, int, list[Notice]]


class _Job(NamedTuple):
    contents: Contents
    schema: Any
    extras: Extras


class _Worker:
    """What every task needs. Dask sends it to a worker once, and its index is built there once."""

    def __init__(self, job: _Job) -> None:
        self.job, self.predictor = job, Predictor(job.contents)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Worker, (self.job,)


def _predict_part(worker: _Worker, file: Any, groups: list[int], path: Path) -> _Counts:
    """Predict one part, and return the numbers of rows and of rejects, and any notices."""
    (_, schema, extras), part = worker.job, file.subset(row_group_ids=groups)
    answering = Answering(worker.predictor, extras)
    request, counts = answering.request(), answering.counts
    notices: list[Notice] = []

    def batches() -> Iterator[dict[str, Any]]:
        # Straight from Arrow, so that every part's kept columns have the input's own types.
        kept = part.to_table(schema, list(extras.keep)) if extras.keep else None
        for rows in table_rows(parquet.table_of(part.path, schema, [part]), request):
            notices.extend(rows.notices)
            for step in answering.watched_steps(answering.queries(rows)):
                count = len(step.columns["rejected"])
                own = kept and kept.slice(counts["rows"] - count, count)
                yield step.table({name: own[name] for name in extras.keep if own})
        notices.extend(answering.finish())

    if not path.parent.is_dir():
        raise ValueError(f"A worker cannot see {path.parent}. Use a folder that all of them share.")
    with naming(part.path):
        table_writers.write_parquet(batches(), path)
    return counts["rows"], counts["rejected"], notices


def _parts(files: list[Any]) -> Iterator[tuple[Any, list[int]]]:
    for file in files:
        groups = [group.id for group in file.row_groups if group.num_rows]
        each = len(groups) * PART_ROWS // max(1, file.metadata.num_rows)
        yield from ((file, groups[span]) for span in spans(len(groups), max(1, each)))


async def _greet(address: str) -> None:
    """Dask's own time limit does not cover a port that accepts a call, and then says nothing."""
    security = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_SECONDS):
        await (await distributed.comm.connect(address, **security)).close()


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    with contextlib.ExitStack() as stack:
        try:
            asyncio.run(_greet(address))
            client = stack.enter_context(distributed.Client(address, set_as_default=False))
        except (OSError, ValueError) as error:
            cause = str(error) or f"waited {CONNECT_SECONDS} s"
            raise ValueError(
                f"No Dask scheduler answers at {address} ({cause}). Check the address, such as "
                "tcp://HOST:8786, or use --scheduler local."
            ) from None
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(f"The scheduler at {address} has no workers. Start some.") from None
        yield client


def _on_cluster(job: _Job, parts: list[_Part], address: str) -> list[_Counts]:
    with _connected(address) as client:
        shared = client.scatter([_Worker(job)], broadcast=True, hash=False)[0]
        futures = [client.submit(_predict_part, shared, *part, pure=False) for part in parts]
        return list(client.gather(futures))


_LOCAL: list[_Worker] = []  # that of this process, if it is a local worker


def _start_local_worker(job: _Job, lifeline: Any) -> None:
    def end_with_parent() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    threading.Thread(target=end_with_parent, daemon=True).start()
    _LOCAL.append(_Worker(job))


def _predict_local_part(part: _Part) -> _Counts:
    return _predict_part(_LOCAL[0], *part)


def _on_this_machine(job: _Job, parts: list[_Part], jobs: int | None) -> list[_Counts]:
    """Over pipes. A Dask scheduler's port would run the code of any user of the machine."""
    context, count = multiprocessing.get_context("spawn"), min(thread_count(jobs), len(parts))
    lifeline, own_end = context.Pipe(duplex=False)
    with ProcessPoolExecutor(count, context, _start_local_worker, (job, lifeline)) as pool:
        try:
            futures = [pool.submit(_predict_local_part, part) for part in parts]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            own_end.close()  # or the pool would wait for every part
            raise
    return [future.result() for future in futures]


def predict_folder(
    path: str, data: str, output: str, address: str, extras: Extras, options: dict[str, Any]
) -> dict[str, int]:
    """Predict a Parquet folder into another, whose parts sort by name in the input's order."""
    jobs, source = options.pop("jobs", None), Path(data).resolve()
    predictor = Predictor(storage.read_file(path)).with_options(options | {"jobs": 1})
    schema, files = parquet.open_files(source)
    if extras.neighbors and not extras.keep:
        raise ValueError("With --scheduler, --neighbors needs --keep to tell each line's query.")
    keep = dict.fromkeys(find_column(schema.names, name, "--keep", data) for name in extras.keep)
    job = _Job(predictor.contents, schema, extras._replace(keep=tuple(keep)))
    if not (parts := list(_parts(files))):
        raise ValueError(f"{data} has no Parquet files with rows in them.")

    with new_folder(Path(output).resolve(), source, extras.access(path, data)) as draft:
        digits = max(5, len(str(len(parts))))
        tasks = [(*part, draft / f"part-{at:0{digits}}.parquet") for at, part in enumerate(parts)]
        try:
            if address == "local":
                done = _on_this_machine(job, tasks, jobs)
            else:
                done = _on_cluster(job, tasks, address)
        except (distributed.KilledWorker, BrokenExecutor) as error:
            raise ValueError(f"Workers keep dying; give them more memory. {error}") from None
    rows, rejected, notices = zip(*done, strict=True)
    # Each part has its own figures of drift, and one part's stand for all.
    each = (notice for some in notices for notice in some)
    Notices().add(*{"drift" if n.code == "drift" else n: n for n in each}.values())
    return {"rows": sum(rows), "rejected": sum(rejected)}
