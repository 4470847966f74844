"""A cache of the latest few values, bounded by their total size."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Drops the oldest values first. Threads need no lock: at worst, one is made twice."""

    def __init__(self, capacity: float, size_of: Callable[[Value], float]) -> None:
        self._capacity, self._size_of = capacity, size_of
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if (value := self._values.get(key)) is not None:
            return value
        value = make()
        kept, room = [(key, value)], self._capacity - self._size_of(value)
        for older in reversed(self._values.items()):
            room -= self._size_of(older[1])
            if room >= 0:
                kept.append(older)
        self._values = dict(reversed(kept))
        return value
