"""A folder or zip of images, with a subfolder for each class. Nothing is extracted to disk."""

import contextlib
import functools
import io
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data import files, limits
from tonari.data.formats import IMAGE_EXTENSIONS, pixels
from tonari.data.formats.depth import is_deep, values_of
from tonari.data.formats.matrices import Matrix, layout_of, split_rows
from tonari.data.names import abridged, tidy
from tonari.data.photos import Photo
from tonari.data.ranges import range_of
from tonari.data.rows import PHOTO_LAYOUT, Layout, Request, Rows

MAX_SIDE = 64  # by default. Finer detail seldom helps a comparison of pixels.
_SAMPLE_IMAGES = 500
_MAY_BE_DEEP = ".png", ".tif", ".tiff", ".pgm"


class _Images(NamedTuple):
    """The image files of a folder or zip."""

    path: Path
    names: list[str]  # of the images, with "/" between folders
    open: Callable[[str], IO[bytes]]
    notices: tuple[Notice, ...]

    def saying(self, code: str, text: str) -> "_Images":
        """With one more notice."""
        return self._replace(notices=(*self.notices, Notice(code, text)))

    def opened(self, name: str) -> contextlib.AbstractContextManager[pixels.Picture]:
        return pixels.opened(functools.partial(self.open, name), f"{name} in {self.path}")

    def content(self, name: str, layout: Layout) -> bytes:
        """An image's file, or that of a copy in 8 bits if it is deep, for an encoder."""
        if name.lower().endswith(_MAY_BE_DEEP):
            with self.opened(name) as picture:
                if (copy := pixels.shallow(picture, layout)) is not picture:
                    copy.save(made := io.BytesIO(), "PNG", compress_level=1)
                    return made.getvalue()
        with files.reading(f"{name} in {self.path}", ValueError), self.open(name) as file:
            content = file.read(limits.PHOTO_BYTES + 1)
            limits.check("it", len(content), limits.PHOTO_BYTES, "bytes or more")
        return content

    def photos(self, layout: Layout, rows: int) -> Iterator[list[Photo]]:
        for start in range(0, len(self.names), rows):
            yield [
                Photo(f"{name} in {self.path}", functools.partial(self.content, name, layout))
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
        found = _Images(path, sorted(images, key=files.natural_order), opener, ())
        text = f"Skipped the files in {path} that are not images: {abridged(others, 6)}."
        yield found.saying("skipped-files", text) if others else found


def _shared_depth(names: list[str]) -> int:
    """How many folders wrap all the images, short of the one that they lie in."""
    folders = [name.split("/")[:-2] for name in names]
    levels = enumerate(zip(*folders, strict=False))
    return next((at for at, level in levels if len(set(level)) > 1), min(map(len, folders)))


def _sample(source: _Images) -> list[str]:
    return source.names[:: math.ceil(len(source.names) / _SAMPLE_IMAGES)]


def _extremes(picture: pixels.Picture) -> list[float]:
    """The least and greatest values of a deep image, and none for another."""
    if not is_deep(picture):
        return []
    values = values_of(picture)
    return [float(values.min()), float(values.max())]


def _photo_layout(source: _Images) -> Layout:
    extremes: list[float] = []
    for name in _sample(source):
        with contextlib.suppress(ValueError), source.opened(name) as picture:  # reported later
            extremes += _extremes(picture)
    deep_range = range_of(min(extremes), max(extremes)) if extremes else None
    return replace(PHOTO_LAYOUT, deep_range=deep_range)


def _pixel_layout(source: _Images, size: int | None) -> Layout:
    """The commonest shape among a sample, in colour if any of it is, and any deep range."""
    sizes: Counter[tuple[int, int]] = Counter()
    has_colour, extremes = False, []
    for name in _sample(source):
        with source.opened(name) as picture:
            extremes += _extremes(picture)
            sizes[pixels.upright_size(picture)] += 1
            has_colour = has_colour or pixels.has_colour(picture)
    (width, height), count = sizes.most_common(1)[0]
    if 2 * count < sizes.total():
        width, height = np.median(list(sizes.elements()), axis=0)
    factor = (size or min(MAX_SIDE, max(width, height))) / max(width, height)
    shape = max(1, round(height * factor)), max(1, round(width * factor)), *[3] * has_colour
    layout = layout_of((1, *shape))
    if not extremes:
        return layout
    deep_range = range_of(min(extremes), max(extremes))
    is_mixed = len(extremes) < 2 * sizes.total()  # with images of 8 bits, which all then become
    return replace(layout, deep_range=deep_range, white=255 if is_mixed else deep_range[1])


def _labelled(source: _Images, depth: int) -> tuple[_Images, Array]:
    """The images that lie in a class's folder, `depth` folders down, and their labels."""
    names = [name for name in source.names if name.count("/") > depth]
    if not names:
        raise ValueError(
            f"The images in {source.path} have no labels. Put each in a folder named for its class."
        )
    if loose := sorted(set(source.names) - set(names)):
        which = f"in {source.path} that are in no class's folder: {abridged(loose, 6)}"
        source = source.saying("skipped-unlabelled-images", f"Skipped the images {which}.")
    labels = np.array([tidy(name.split("/")[depth]) for name in names], object)
    return source._replace(names=names), labels


def _matrix(source: _Images, depth: int, request: Request) -> Matrix:
    """The images as rows of pixels, in the shape of training or else in their commonest."""
    labels, layout = None, request.like
    if request.is_labelled:
        source, labels = _labelled(source, depth)
    name, names = str(source.path), np.array(source.names, object)
    named: Any = {"labels": labels, "extras": {"file": lambda: names}, "file_names": names}
    if request.embed:
        layout = layout or _photo_layout(source)
        photos = functools.partial(source.photos, layout)
        return Matrix(name, len(names), layout, photos, notices=source.notices, **named)
    if layout is None:
        layout = _pixel_layout(source, request.options.image_size)
        height, width, *channels = layout.image_shape or ()
        shown = f"{width} × {height} pixels, in {'colour' if channels else 'grey'}"
        if layout.deep_range:
            shown += ", from {:g} for black to {:g} for white".format(*layout.deep_range)
        source = source.saying("image-size", f"Read the images as {shown}; see --image-size.")
    elif layout.image_shape is None:
        raise ValueError(f"{source.path} holds images, but the training rows were not images.")
    width = math.prod(layout.image_shape or ())
    dtype = np.dtype(np.float32 if layout.keeps_depth else np.uint8)

    def blocks(rows: int) -> Iterator[Array]:
        limits.check(source.path, rows * width * dtype.itemsize, limits.BYTES, "bytes of pixels")
        for start in range(0, len(source.names), rows):
            names = source.names[start : start + rows]
            block = np.empty((len(names), width), dtype)
            for row, name in zip(block, names, strict=True):
                with source.opened(name) as picture:
                    row[:] = pixels.as_trained(picture, layout).ravel()
            is_scaled = layout.white == 255 or layout.keeps_depth
            yield block if is_scaled else block * np.float32(layout.white / 255)

    own = replace(layout, kinds={}, width=width)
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
            text = f"Skipped {unused:,} images in {path} that are outside train and test."
            train = train.saying("skipped-images-outside-split", text)
        own_test = functools.partial(_matrix, test, depth + 1) if test.names else None
        yield from split_rows(functools.partial(_matrix, train, depth + 1), own_test, request)
