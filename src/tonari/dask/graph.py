"""A task graph under construction, and errors that say which part of the data caused them."""

import contextlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask
import dask.array as da
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, Task, TaskRef

from tonari._utils.arrays import Array


class PinnedArray(da.Array):  # type: ignore[misc]
    """A Dask array whose tasks are not fused, since that would drop their annotations."""

    @staticmethod
    def __dask_optimize__(graph: Any, _keys: Any, **_options: Any) -> Any:
        return graph


class Graph:
    """One flat dict. A search has shards × blocks tasks, too many for `dask.delayed`'s layers."""

    def __init__(self) -> None:
        self.tasks: dict[Any, Any] = {}
        # Never a hash of the input: the files behind it may have changed since the last call.
        self._token = uuid.uuid4().hex
        self._counts: Counter[str] = Counter()
        self._homes: defaultdict[Any, list[str]] = defaultdict(list)

    def _key(self, step: str) -> tuple[str, int]:
        self._counts[step] += 1
        return f"tonari-{step}-{self._token}", self._counts[step] - 1

    def add(self, step: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = self._key(step)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def pin(self, task: TaskRef, workers: list[str]) -> None:
        """Keep a task on these workers while they live.

        Left alone, Dask moves shards to even out its queues, and each move costs a rebuild.
        """
        self._homes[task.key] = workers

    def _annotations(self) -> dict[str, Any]:
        return {"workers": self._homes.__getitem__, "allow_other_workers": True}

    def compute(self, client: Any, results: Sequence[TaskRef]) -> list[Any]:
        with dask.annotate(**self._annotations()):
            return list(client.get(self.tasks, [result.key for result in results]))

    def constant(self, step: str, value: Any) -> TaskRef:
        """A value that is sent once, however many tasks read it."""
        key = self._key(step)
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def held(self, future: Any) -> TaskRef:
        """A result on the cluster, which stays there for as long as this graph is in use."""
        self.tasks[future.key] = future
        return TaskRef(future.key)

    def adopt(self, parts: Sequence[Any]) -> list[TaskRef]:
        """The `Delayed` parts of one collection, which all carry its whole graph."""
        self.tasks.update(parts[0].dask)
        return [TaskRef(part.key) for part in parts]

    def array(
        self, results: Sequence[TaskRef], field: int, lengths: Sequence[float], like: Array
    ) -> Any:
        """One field of each of the `results`, stacked as a lazy array whose rows are `like`'s."""
        name, rest = f"tonari-field{field}-{self._token}", (0,) * (like.ndim - 1)
        keys = [(name, number, *rest) for number in range(len(results))]
        picks = {
            key: Task(key, tuple.__getitem__, result, field)
            for key, result in zip(keys, results, strict=True)
        }
        chunks = tuple(lengths), *((size,) for size in like.shape[1:])
        layer = MaterializedLayer(self.tasks | picks, annotations=self._annotations())
        return PinnedArray(HighLevelGraph({name: layer}, {name: set()}), name, chunks, meta=like)


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """The checks of one machine know only the rows before them."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {place}: {error}") from None
