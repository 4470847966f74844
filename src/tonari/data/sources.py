"""From what a user names on the command line to labelled rows."""

from dataclasses import replace
from pathlib import Path

from tonari.data import idx
from tonari.data.labelled import Labelled


def _read(source: str, label: str | None, splits: tuple[str, ...]) -> Labelled:
    path = Path(source)
    if path.is_file():
        from tonari.data.text_table import read_text_table

        return read_text_table(path, label)
    if path.is_dir():
        for split in splits:
            if found := idx.read_split(path, split):
                return found
    if source == "digits":
        from sklearn.datasets import load_digits

        return Labelled(*load_digits(return_X_y=True))
    if path.is_dir():
        raise ValueError(f"{path} holds no IDX files, such as {splits[0]}-images-idx3-ubyte.gz.")
    raise ValueError(f"{source} does not exist. Name a CSV file, a folder of IDX files, or digits.")


def _in_same_columns(train: Labelled, test: Labelled, name: str) -> Labelled:
    """Columns match by name where both tables have names, and otherwise by position."""
    wanted, given = train.column_names, test.column_names
    if wanted and given and wanted != given:
        for column in wanted:
            if given.count(column) != 1 or wanted.count(column) != 1:
                raise ValueError(f"{name} needs exactly one column {column!r}, as in training.")
        return replace(test, X=test.X[:, [given.index(column) for column in wanted]])
    if train.X.shape[1] != test.X.shape[1]:
        raise ValueError(
            f"{name} has {test.X.shape[1]} columns beside its label, but the training data has "
            f"{train.X.shape[1]}. Give both the same columns."
        )
    return test


def read_sources(
    data: str, test: str | None, label: str | None
) -> tuple[Labelled, Labelled | None]:
    """The training rows, and the test rows if the user or the source sets some apart."""
    train = _read(data, label, ("train",))
    if label is not None and train.label_name is None:
        raise ValueError(f"--label {label!r} is for tables, but {data} has labels of its own.")
    if test is None:
        return train, idx.read_split(Path(data), "t10k") if Path(data).is_dir() else None
    test_label = train.label_name if train.column_names else label
    held_out = _in_same_columns(train, _read(test, test_label, ("t10k", "train")), test)
    if train.y.dtype.kind != held_out.y.dtype.kind:
        train, held_out = (replace(rows, y=rows.y.astype(str)) for rows in (train, held_out))
    return train, held_out
