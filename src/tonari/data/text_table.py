"""Text tables of numbers, with one column of labels."""

import glob
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from tonari.arrays import Array
from tonari.data.labelled import Labelled

MISSING = ("", "na", "n/a", "nan", "null", "none", "?")
_OPTIONS = "header = false, all_varchar = true, sample_size = -1, comment = ''"
_NO_DOWNLOADS: dict[str, Any] = {"autoinstall_known_extensions": False}


def _read_cells(path: Path) -> tuple[pd.DataFrame, str, int]:
    """Every cell as stripped text, the separator, and how many title lines came first."""
    name = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect(config=_NO_DOWNLOADS) as database:
            sniffed = f"SELECT Delimiter, SkipRows FROM sniff_csv(?, {_OPTIONS})"
            separator, skipped = database.execute(sniffed, [name]).fetchall()[0]
            cells = database.execute(f"SELECT * FROM read_csv(?, {_OPTIONS})", [name]).df()
    except duckdb.Error as error:
        cause = str(error).partition("\nPossible ")[0].partition("\nThe search space")[0].strip()
        raise ValueError(
            f"Cannot read {path}. Save it as UTF-8 CSV, with as many cells in every row. {cause}"
        ) from None
    cells = cells.astype("string").fillna("").apply(lambda column: column.str.strip())
    cells.columns = range(cells.shape[1])
    return cells, separator, skipped


def _numbers(cells: pd.Series) -> Array:
    """NaN for a cell that is no number."""
    try:
        return np.asarray(cells.to_numpy(object), np.float64)
    except ValueError:
        return np.asarray(pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan))


def _has_header(cells: pd.DataFrame) -> bool:
    """Whether the first row has a name above numbers, or numbers its columns as pandas does."""
    first = cells.iloc[0]
    is_name = np.isnan(_numbers(first.str.replace(",", "."))) & ~first.str.lower().isin(MISSING)
    below = cells.iloc[1:21].loc[:, is_name.to_numpy(bool)]
    if any(np.isfinite(_numbers(below[column].str.replace(",", "."))).any() for column in below):
        return True
    counted = [name for name, is_text in zip(first, is_name, strict=True) if name and not is_text]
    return len(counted) > 2 and counted == [str(number) for number in range(len(counted))]


def _label_column(names: list[str], label: str | None, path: Path) -> int:
    if label is None:
        return len(names) - 1
    for spelling in (str, str.casefold):
        found = [at for at, name in enumerate(names) if spelling(name) == spelling(label.strip())]
        if len(found) == 1:
            return found[0]
    shown = ", ".join(names if len(names) <= 20 else [*names[:10], "…", *names[-10:]])
    raise ValueError(f"--label {label!r} must name one column of {path}. They are: {shown}.")


def _with_decimal_points(features: pd.DataFrame, path: Path) -> pd.DataFrame:
    """In a table that commas do not separate, they may mark decimals."""
    cells = features.stack()
    with_commas = cells[cells.str.contains(",", regex=False)]
    if with_commas.empty:
        return features
    if (
        with_commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+").all()
        or cells.str.contains(".", regex=False).any()
    ):
        raise ValueError(
            f"In {path}, {with_commas.iloc[0]!r} could have a decimal comma or a thousands "
            "separator. Save numbers with a decimal point and no separator."
        )
    return features.apply(lambda column: column.str.replace(",", "."))


def _feature_matrix(features: pd.DataFrame, names: list[str], path: Path) -> Array:
    X = np.column_stack([_numbers(features[column]) for column in features])
    for row, column in np.argwhere(~np.isfinite(X))[:1]:
        raise ValueError(
            f"{path} has {features.iat[row, column]!r} in data row {row + 1}, column "
            f"{names[column]!r}. Every column but the label needs a finite number in each row; "
            "if this column is the label, name it with --label."
        )
    return X


def read_text_table(path: Path, label: str | None) -> Labelled:
    """Labels stay text, as typed. With no header, columns are named 1, 2, 3 and so on."""
    cells, separator, skipped = _read_cells(path)
    is_filled = cells != ""
    cells = cells.loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    # A spreadsheet pads a title to the table's width.
    titles = int(((cells != "").sum(axis=1) > 1).to_numpy().argmax()) if len(cells) else 0
    cells = cells.iloc[titles:]
    if min(cells.shape) < 2:
        raise ValueError(
            f"{path} needs at least two rows and two columns, with as many cells in every row, "
            "separated by commas, semicolons or tabs."
        )
    notices = [f"Skipped the first {skipped + titles} line(s) of {path}."] * (skipped + titles > 0)

    has_header = _has_header(cells)
    if has_header and cells.iat[0, 1].isdecimal():
        notices.append(f"Took the first row of {path} as column names.")
    if has_header and not cells.iat[0, 0]:
        notices.append(f"Left out the first column of {path}: it has no name, like a row index.")
        cells = cells.iloc[:, 1:]
    names = cells.iloc[0].tolist() if has_header else [str(at + 1) for at in range(cells.shape[1])]
    cells = cells.iloc[1:] if has_header else cells

    at = _label_column(names, label, path)
    label_name, y = names.pop(at), cells.iloc[:, at].to_numpy(str)
    if label is None:
        notices.append(f"The label of {path} is its last column, {label_name!r}; see --label.")
    if not names:
        raise ValueError(f"{path} has no column beside its label, {label_name!r}.")
    for row in np.flatnonzero(y == "")[:1]:
        raise ValueError(f"{path} has no label in data row {row + 1}; fill it in or drop the row.")
    features = cells.drop(columns=cells.columns[at])
    if separator != ",":
        features = _with_decimal_points(features, path)
    X = _feature_matrix(features, names, path)
    return Labelled(X, y, tuple(names) if has_header else None, label_name, tuple(notices))
