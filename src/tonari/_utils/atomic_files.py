"""Writing a file or a folder completely or not at all."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path


def check_output(output: str | os.PathLike[str], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that is an input."""
    path = Path(output)
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file to write.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}, since the folder {path.parent} does not exist.")
    if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied.")
    for source in (Path(name) for name in inputs if name):
        if not (path.is_file() and source.exists()):
            continue
        if path.samefile(source):
            raise ValueError(f"{path} is also an input, and would be lost. Write to another file.")
        if source.resolve() in path.resolve().parents:
            raise ValueError(
                f"{path} is in the input folder {source}, and would be lost. Write to another file."
            )


@contextlib.contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Name the output in a system error, which otherwise names a draft or nothing."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
        message = f"Cannot write {name}: {cause}."
        raise (OSError(error.errno, message) if error.errno else OSError(message)) from None


def _draft_of(path: Path) -> Path:
    return path.with_name(f".tonari-{secrets.token_hex(6)}.part")


@contextlib.contextmanager
def replacing(output: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write, whose file takes the place of `output` only if all goes well."""
    check_output(output)
    path = Path(output)
    # A rename would destroy a pipe, a device, or a file that standard output is added to.
    is_stream = path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/"))
    if is_stream or (path.exists() and not path.is_file()):
        with writing_to(output), tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "draft")
            with Path(folder, "draft").open("rb") as written, path.open("ab") as target:
                shutil.copyfileobj(written, target)
        return
    path = path.resolve()  # a link keeps pointing to the file
    draft = _draft_of(path)
    with writing_to(output):
        try:
            draft.touch(exist_ok=False)
            if path.exists():
                shutil.copymode(path, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def new_folder(output: Path, source: Path) -> Iterator[Path]:
    """Yield a folder that takes the name `output`, outside `source`, only if all goes well."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise ValueError(f"{output} exists already. Name a new folder, or an empty one.")
    if source in output.parents:
        raise ValueError(f"{output} is in the input folder, and would join it. Name another.")
    if not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}, since the folder {output.parent} does not exist.")
    draft = _draft_of(output)
    with writing_to(output):
        try:
            draft.mkdir()
            yield draft
            if output.exists():
                output.rmdir()  # Windows renames nothing onto a folder, even an empty one
            draft.rename(output)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
