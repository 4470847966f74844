"""Notices, errors and progress, all on standard error."""

import contextlib
import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import typer
from rich.console import Console

from tonari._utils import progress
from tonari._utils.atomic_files import replacing, writing_to
from tonari._utils.file_access import Access
from tonari._utils.notices import LOGGER
from tonari.cli.progress_line import ProgressLine
from tonari.options.keywords import with_flags


def printable(text: str) -> str:
    """Users' text, with the characters that a terminal would obey spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notify(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def print_file(path: Path) -> None:
    """Byte for byte, unless a terminal would see it."""
    if sys.stdout.isatty():
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                print(printable(line.removesuffix("\n")))
    else:
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()


def write_or_print(write: Callable[[Path], None], output: str | None, access: Access) -> None:
    """Have a table written to `output`, or else to standard output."""
    if output is not None:
        with replacing(output, access) as draft:
            write(draft)
        return
    # By way of a file, so that a fault in a late row prints no partial table.
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft")
        with writing_to(f"the temporary file {draft}"):
            write(draft)
        with writing_to("to standard output"):
            print_file(draft)


@contextlib.contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # as after `| head`; Typer ends quietly
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
        notify(f"Error: {with_flags(error) or f'{kind}.'}")
        raise typer.Exit(1) from None


class _Notifier(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())


@contextlib.contextmanager
def activity(*, work: str | None = "Starting") -> Iterator[None]:
    """Pass on the library's notices, say when kernels compile, and show the stages of long work."""

    def say_compiling() -> None:
        notify("Compiling search kernels for this processor; later runs reuse them.")

    console, notifier = Console(stderr=True, soft_wrap=True), _Notifier()
    with contextlib.closing(ProgressLine(work, console)) as line:
        from tonari._numba import jit  # slow, so the line comes first

        LOGGER.addHandler(notifier)
        try:
            with jit.on_first_compile(say_compiling), progress.watching(line.report):
                yield
        finally:
            LOGGER.removeHandler(notifier)
