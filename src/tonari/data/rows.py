"""What a reader is asked for, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data import photos
from tonari.data.options import ReadOptions

Kind: TypeAlias = Literal["number", "date", "text", "photo"]

MAX_BATCH_ROWS = 1 << 16
# Of the rules of reading. The first took 45% as 45 unless a workbook held it, and cut every deep
# image to 8 bits. A model keeps the edition that it was trained under, and so its answers.
EDITION = 2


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
    edition: int = 1
    decimals: Mapping[str, str] = field(default_factory=dict)  # of columns that had their own mark
    # The columns in which 45% is 0.45, each with a power of two that training did not pass.
    fractions: Mapping[str, float] = field(default_factory=dict)
    accounts: tuple[str, ...] = ()  # the columns in which a lone dash is zero
    # For each column of categories that holds the units of a column of numbers, the latter's name.
    unit_columns: Mapping[str, str] = field(default_factory=dict)
    languages: tuple[str, ...] = ()  # those that the names of months fitted
    missing_labels: tuple[str, ...] = ()  # spellings, such as NA, that meant no label
    deep_range: tuple[float, float] | None = None  # black and white, in images of over 8 bits

    @property
    def sources(self) -> Mapping[str, Kind]:
        """The columns that a table must have for `kinds`."""
        if not self.unit_columns:
            return self.kinds
        mixed = self.unit_columns
        return {mixed.get(n, n): "number" if n in mixed else kind for n, kind in self.kinds.items()}

    @property
    def keeps_depth(self) -> bool:
        """Whether features are the very values of deep images, and not brought to 8 bits."""
        return self.deep_range is not None and self.white == self.deep_range[1]

    @property
    def is_of_photos(self) -> bool:
        return "photo" in self.kinds.values()

    @property
    def of_label(self) -> "Layout":
        """The layout of a table that has only the label, as a column of numbers."""
        name = self.label or "label"
        return replace(
            self, kinds={name: "number"}, columns=(name,), has_header=True, unit_columns={}
        )

    def check_width(self, source: str, width: int) -> None:
        """Refuse rows that are not as wide as the training array."""
        if width != self.width:
            raise ValueError(
                f"{source} has {width} columns of features, but the training rows had {self.width}."
            )


UNTRAINED = Layout()  # settles nothing
PHOTO_LAYOUT = Layout({photos.COLUMN: "photo"}, (photos.COLUMN,), edition=EDITION)


class NoRowsError(ValueError):
    def __str__(self) -> str:
        return f"{self.args[0]} has no rows of data."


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
    notices: tuple[Notice, ...] = ()  # what the reader assumed or left out
    test: "Rows | None" = None  # the source's own test split
    weights: Array | None = None  # of the rows, where the format itself has any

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
    weights: Array | None = None  # of the rows, where the format itself has any
    may_lack: tuple[str, ...] = ()  # those of `keep` that need not be there
    is_streamed: bool = False  # in batches, and in bounded memory
    is_strict: bool = False  # refuse a stray word among numbers or dates, which else is missing
    batch_rows: int | None = None
    embed: photos.Embed | None = None  # asks for images as vectors, and not as pixels

    @property
    def wants_every_row(self) -> bool:
        """Whether each row gets an answer, so that an empty one must keep its place."""
        return self.like is not None and not self.is_labelled

    def rows_at_once(self, width: int, cells: int) -> int:
        """How many rows of this width go in a batch of about so many cells."""
        return self.batch_rows or max(1, min(MAX_BATCH_ROWS, cells // max(1, width)))
