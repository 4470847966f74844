"""Notices, errors and progress, all on standard error."""

import contextlib
import sys
import time
from collections.abc import Iterator

import typer
from rich.console import Console
from rich.progress import Progress

QUIET_SECONDS = 0.3  # work that ends sooner gets no progress bar


def printable(text: str) -> str:
    """Users' text, with the characters that a terminal would obey spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notify(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextlib.contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        notify(f"Error: {str(error) or 'out of memory.'}")
        raise typer.Exit(1) from None


@contextlib.contextmanager
def activity() -> Iterator[None]:
    """Say when kernels compile, and show a bar for a long search."""
    from tonari.search import jit, progress

    console, start = Console(stderr=True), time.monotonic()
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("Searching")

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if console.is_terminal and done < total and time.monotonic() - start > QUIET_SECONDS:
            bar.start()

    def say_compiling() -> None:
        notify("Compiling search kernels for this processor; later runs reuse them.")

    try:
        with jit.on_first_compile(say_compiling), progress.watching(advance):
            yield
    finally:
        if bar.live.is_started:
            bar.stop()
