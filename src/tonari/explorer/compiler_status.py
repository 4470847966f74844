"""Watches the compiler, so that the page can say why a first answer is slow."""

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import event


class Compiling(event.Listener):  # type: ignore[misc]
    """Counts the functions that Numba compiles. One from the disk cache raises no event."""

    def __init__(self) -> None:
        self.started = self.finished = 0

    def on_start(self, _event: Any) -> None:
        self.started += 1

    def on_end(self, _event: Any) -> None:
        self.finished += 1

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        with event.install_listener("numba:compile", self):
            yield

    def status(self) -> dict[str, int]:
        return {"compiling": self.started > self.finished, "compiled": self.finished}
