"""Writing a file completely or not at all."""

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
def replacing(output: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write, whose file takes the place of `output` only if all goes well."""
    check_output(output)
    path = Path(output)
    # A rename would destroy a pipe, a device, or a file that standard output is added to.
    is_stream = path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/"))
    if is_stream or (path.exists() and not path.is_file()):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "draft")
            with Path(folder, "draft").open("rb") as written, path.open("ab") as target:
                shutil.copyfileobj(written, target)
        return
    path = path.resolve()  # a link keeps pointing to the file
    draft = path.with_name(f".tonari-{secrets.token_hex(6)}.part")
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
