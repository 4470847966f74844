"""A folder or zip of images, with a subfolder for each class. Nothing is extracted to disk."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.data import files, limits
from tonari.data.formats import IMAGE_EXTENSIONS, pixels
from tonari.data.formats.matrices import Matrix, split_rows
from tonari.data.names import abridged, tidy
from tonari.data.photos import Photo
from tonari.data.rows import PHOTO_LAYOUT, Layout, Request, Rows

MAX_SIDE = 64  # by default. Finer detail seldom helps a comparison of pixels.
_SAMPLE_IMAGES = 500


class _Images(NamedTuple):
    """The image files of a folder or zip."""

    path: Path
    names: list[str]  # of the images, with "/" between folders
    open: Callable[[str], IO[bytes]]
    notices: tuple[str, ...]

    def opened(self, name: str) -> contextlib.AbstractContextManager[pixels.Picture]:
        return pixels.opened(functools.partial(self.open, name), f"{name} in {self.path}")

    def content(self, name: str) -> bytes:
        with files.reading(f"{name} in {self.path}", ValueError), self.open(name) as file:
            content = file.read(limits.PHOTO_BYTES + 1)
            limits.check("it", len(content), limits.PHOTO_BYTES, "bytes or more")
        return content

    def photos(self, rows: int) -> Iterator[list[Photo]]:
        for start in range(0, len(self.names), rows):
            yield [
                Photo(f"{name} in {self.path}", functools.partial(self.content, name))
                for name in self.names[start : start + rows]
            ]


def _names_in(folder: Path) -> Iterator[str]:
    """List a folder's files. Only links at its top are followed: deeper ones could loop."""
    for entry in folder.iterdir():
        for path in entry.rglob("*") if entry.is_dir() else [entry]:
            if path.is_file():
                yield path.relative_to(folder).as_posix()


@contextlib.contextmanager
def _open_images(path: Path) -> Iterator[_Images]:
    """List the images of a folder or zip, or take one image file."""
    opener: Callable[[str], IO[bytes]]
    with contextlib.ExitStack() as stack:
        if path.suffix.lower() == ".zip" and path.is_file():
            archive = stack.enter_context(files.open_archive(path))
            members = {m.filename.replace("\\", "/"): m for m in files.visible_members(archive)}
            names, opener = list(members), lambda name: archive.open(members[name])
        else:
            folder = path if path.is_dir() else path.parent
            names = (
                [n for n in _names_in(path) if not files.is_hidden(n)]
                if path.is_dir()
                else [path.name]
            )
            opener = lambda name: (folder / name).open("rb")  # noqa: E731
        images = {n for n in names if PurePosixPath(n).suffix.lower() in IMAGE_EXTENSIONS}
        if not images:
            raise ValueError(
                f"{path} holds no images, IDX files or Parquet files. Name a file in it."
            )
        others = sorted(set(names) - images)
        notice = f"Skipped the files in {path} that are not images: {abridged(others, 6)}."
        yield _Images(
            path, sorted(images, key=files.natural_order), opener, (notice,) if others else ()
        )


def _shared_depth(names: list[str]) -> int:
    """How many folders wrap all the images, short of the one that they lie in."""
    folders = [name.split("/")[:-2] for name in names]
    levels = enumerate(zip(*folders, strict=False))
    return next((at for at, level in levels if len(set(level)) > 1), min(map(len, folders)))


def _shape(source: _Images, size: int | None) -> tuple[int, ...]:
    """The commonest shape among a sample, and in colour if any of the sample is."""
    sizes: Counter[tuple[int, int]] = Counter()
    has_colour = False
    for name in source.names[:: math.ceil(len(source.names) / _SAMPLE_IMAGES)]:
        with source.opened(name) as picture:
            sizes[pixels.upright_size(picture)] += 1
            has_colour = has_colour or pixels.has_colour(picture)
    (width, height), count = sizes.most_common(1)[0]
    if 2 * count < sizes.total():
        width, height = np.median(list(sizes.elements()), axis=0)
    factor = (size or min(MAX_SIDE, max(width, height))) / max(width, height)
    shape = max(1, round(height * factor)), max(1, round(width * factor))
    return (*shape, 3) if has_colour else shape


def _labelled(source: _Images, depth: int) -> tuple[_Images, Array]:
    """The images that lie in a class's folder, `depth` folders down, and their labels."""
    names = [name for name in source.names if name.count("/") > depth]
    if not names:
        raise ValueError(
            f"The images in {source.path} have no labels. Put each in a folder named for its class."
        )
    loose = sorted(set(source.names) - set(names))
    notice = (
        f"Skipped the images in {source.path} that are in no class's folder: {abridged(loose, 6)}."
    )
    labels = np.array([tidy(name.split("/")[depth]) for name in names], object)
    return source._replace(
        names=names, notices=(*source.notices, notice) if loose else source.notices
    ), labels


def _matrix(source: _Images, depth: int, request: Request) -> Matrix:
    """The images as rows of pixels, in the shape of training or else in their commonest."""
    labels, layout = None, request.like
    if request.is_labelled:
        source, labels = _labelled(source, depth)
    name, names = str(source.path), np.array(source.names, object)
    named: Any = {"labels": labels, "extras": {"file": lambda: names}, "file_names": names}
    if request.embed:
        return Matrix(
            name, len(names), PHOTO_LAYOUT, source.photos, notices=source.notices, **named
        )
    if layout is None:
        shape = _shape(source, request.options.image_size)
        layout = Layout(has_header=False, width=math.prod(shape), image_shape=shape)
        shown = f"{shape[1]} × {shape[0]} pixels, in {'colour' if shape[2:] else 'grey'}"
        notice = f"Read the images as {shown}; see --image-size."
        source = source._replace(notices=(*source.notices, notice))
    elif layout.image_shape is None:
        raise ValueError(f"{source.path} holds images, but the training rows were not images.")
    shape, white = layout.image_shape or (), layout.white
    width = math.prod(shape)

    def blocks(rows: int) -> Iterator[Array]:
        limits.check(source.path, rows * width, limits.BYTES, "bytes of pixels")
        for start in range(0, len(source.names), rows):
            names = source.names[start : start + rows]
            block = np.empty((len(names), width), np.uint8)
            for row, name in zip(block, names, strict=True):
                with source.opened(name) as picture:
                    row[:] = pixels.as_array(picture, shape).ravel()
            yield block if white == 255 else block * np.float32(white / 255)

    own = Layout(has_header=False, width=width, image_shape=shape)
    return Matrix(name, len(names), own, blocks, notices=source.notices, **named)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a folder or zip of images, or one image."""
    with _open_images(path) as source:
        depth = _shared_depth([name for name in source.names if "/" in name] or source.names)
        nested = [name for name in source.names if name.count("/") > depth + 1]
        train, test = (
            source._replace(
                names=[name for name in nested if name.split("/")[depth].lower() == part]
            )
            for part in ("train", "test")
        )
        if not (request.is_labelled and train.names):
            yield from split_rows(functools.partial(_matrix, source, depth), None, request)
            return
        if unused := len(source.names) - len(train.names) - len(test.names):
            notice = f"Skipped {unused:,} images in {path} that are outside train and test."
            train = train._replace(notices=(*train.notices, notice))
        own_test = functools.partial(_matrix, test, depth + 1) if test.names else None
        yield from split_rows(functools.partial(_matrix, train, depth + 1), own_test, request)
