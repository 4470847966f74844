"""The largest input that is read. Each is checked before the memory is asked for."""

COLUMNS = 100_000
ARRAY_COLUMNS = 100_000_000
LINE_CHARACTERS = 1 << 25
BYTES = 1 << 35  # of one array, of a table read whole, and of an archive unpacked
ARCHIVE_FILES = 5_000_000
IMAGE_PIXELS = 150_000_000
PHOTO_BYTES = 1 << 30  # of a file that is embedded
SHEET_CELLS = 100_000_000
WORKBOOK_BYTES = 1 << 32


def check(name: object, amount: int, limit: int, of_what: str) -> None:
    if amount > limit:
        raise ValueError(f"{name} has {amount:,} {of_what}, and the limit is {limit:,}.")
