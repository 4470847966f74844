"""One reader for each file format, and the registry that lists them.

To add a format, write a module here with `read_rows(path, request) -> Iterator[Rows]`, and give it
a line in `REGISTRY`. A reader of tables builds a `blocks.Table` and returns `tables.table_rows` of
it; a reader of arrays builds a `matrices.Matrix`. `feather.py` is the shortest example.
"""

from typing import NamedTuple


class Format(NamedTuple):
    """Where a format's reader is. The module, and so its library, loads on first use."""

    module: str
    extensions: tuple[str, ...] = ()
    reads_folders: bool = False


IMAGE_EXTENSIONS = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pgm", ".ppm", ".pbm"),
)

# By the name that --format takes.
REGISTRY = {
    "csv": Format("delimited"),
    "tsv": Format("delimited"),
    "text": Format("delimited", (".csv", ".tsv")),
    "json": Format("records", (".json", ".jsonl", ".ndjson")),
    "jsonl": Format("records"),
    "parquet": Format("parquet", (".parquet", ".pq"), reads_folders=True),
    "feather": Format("feather", (".feather", ".arrow", ".ipc")),
    "excel": Format("excel", (".xlsx", ".xlsm", ".xls")),
    "arff": Format("weka", (".arff",)),
    "libsvm": Format("libsvm", (".libsvm", ".svm", ".svmlight")),
    "idx": Format("idx", reads_folders=True),
    "npz": Format("npz", (".npz", ".npy")),
    "images": Format("pictures", IMAGE_EXTENSIONS, reads_folders=True),
}
