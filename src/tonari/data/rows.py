"""What a reader is asked for, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from tonari._utils.arrays import Array
from tonari.data import photos
from tonari.data.options import ReadOptions

Kind: TypeAlias = Literal["number", "date", "text", "photo"]

MAX_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Layout:
    """How training rows were laid out, so that later files can be read to match.

    A table has `kinds`; an array has `width`. Every field is plain, for the model file.
    """

    kinds: Mapping[str, Kind] = field(default_factory=dict)  # the columns wanted, in order
    columns: tuple[str, ...] = ()  # all of the file's columns, label included, in its order
    label: str | None = None
    has_header: bool = True  # if not, the columns are named "1", "2" and so on
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns that had one
    decimal: str | None = None  # these two settle what a later file leaves open
    date_order: str | None = None
    width: int | None = None
    image_shape: tuple[int, ...] | None = None  # (height, width) or (height, width, channels)
    white: float = 255  # the value of a full pixel
    first_index: int = 1  # the LIBSVM index of the first column
    # For each column that has any: the categories, such as NA, that were declared to be values.
    not_missing: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def is_of_photos(self) -> bool:
        return "photo" in self.kinds.values()

    def check_width(self, source: str, width: int) -> None:
        """Refuse rows that are not as wide as the training array."""
        if width != self.width:
            raise ValueError(
                f"{source} has {width} columns of features, but the training rows had {self.width}."
            )


PHOTO_LAYOUT = Layout({photos.COLUMN: "photo"}, (photos.COLUMN,))


class Kept(NamedTuple):
    """A column as typed, under the source's own name for it."""

    name: str
    values: Array


@dataclass(frozen=True)
class Rows:
    """Rows of a source, or one batch of them.

    `features` is a 2-D array, a CSR matrix, or a DataFrame whose columns are float64 (NaN for
    missing), datetime64[us] (NaT) or objects that are `str` (None). Embedded images are as in
    `photos.empty`.
    """

    features: Any
    labels: Array | None  # as typed; in an object array, None is a missing label
    row_numbers: Array  # from 1; headers, titles and blank rows are not counted
    layout: Layout
    kept: Mapping[str, Kept] = field(default_factory=dict)  # by the name that was asked for
    file_names: Array | None = None  # of images, within their folder or archive
    notices: tuple[str, ...] = ()  # what the reader assumed or left out
    test: "Rows | None" = None  # the source's own test split

    def __len__(self) -> int:
        return len(self.row_numbers)


@dataclass(frozen=True)
class Request:
    """Everything that the caller of a reader wants."""

    options: ReadOptions = field(default_factory=ReadOptions)
    is_labelled: bool = True
    label: str | None = None
    keep: tuple[str, ...] = ()  # columns that also come back as typed
    drop: tuple[str, ...] = ()  # columns that are not features
    like: Layout | None = None  # asks for the training rows' features
    is_test: bool = False  # prefer the source's own test split
    may_lack_kept: bool = False
    is_streamed: bool = False  # in batches, and in bounded memory
    batch_rows: int | None = None
    embed: photos.Embed | None = None  # asks for images as vectors, and not as pixels

    def rows_at_once(self, width: int, cells: int) -> int:
        """How many rows of this width go in a batch of about so many cells."""
        return self.batch_rows or max(1, min(MAX_BATCH_ROWS, cells // max(1, width)))
