"""Keeps the newest sound model of a file."""

import asyncio
import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tonari._utils.notices import LOGGER
from tonari.api.model import ready_predictor
from tonari.model.predictor import Predictor

POLL_SECONDS = 0.2


class Served(NamedTuple):
    predictor: Predictor
    loads: int  # how many models have been served, counting this one
    loaded_at: str
    error: str | None = None  # why the file's present content is not being served


class WatchedModel:
    """`served` is replaced whole, so a request keeps the model that it started with."""

    def __init__(self, path: str, options: Mapping[str, Any]) -> None:
        self._path, self._options = path, options
        self._seen = self._stamp()  # before reading, so that a change meanwhile is noticed
        self.served = self._load(loads=1)

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = Path(self._path).stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load(self, loads: int) -> Served:
        predictor = ready_predictor(self._path, self._options)
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        return Served(predictor, loads, now)

    def refresh(self) -> None:
        """Load the file if it has changed. Whatever goes wrong, the old model stays."""
        if (stamp := self._stamp()) == self._seen:
            return
        self._seen = stamp
        try:
            self.served = self._load(self.served.loads + 1)
        except Exception as error:
            self.served = self.served._replace(error=str(error) or type(error).__name__)
            LOGGER.error("Still serving the old model. %s", self.served.error)
        else:
            rows = len(self.served.predictor.contents.rows)
            LOGGER.warning("Now serving the new %s, of %s rows.", self._path, f"{rows:,}")

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(self.refresh)
