"""`tonari.find_matches`, `tonari.find_duplicates` and `tonari.find_outliers`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tonari._utils.checks import check_count, check_fraction
from tonari.cleaning.duplicate_groups import duplicates
from tonari.cleaning.matches import matches
from tonari.cleaning.odd_rows import outliers
from tonari.options.definitions import FOR_CLEANING, parse_options
from tonari.options.keywords import for_python
from tonari.options.value_checks import column_names


def _names(**given: Any) -> dict[str, Any]:
    return {name: column_names(name, () if own is None else own) for name, own in given.items()}


def _checked(threshold: float | None) -> float | None:
    if threshold is not None:
        check_fraction("--threshold", threshold)
    return threshold


@for_python
def find_matches(
    left: Any,
    right: Any,
    *,
    k: int = 1,
    id: Any = None,
    on: str | Sequence[str] = (),
    exact: str | Sequence[str] = (),
    pairs: Any = None,
    threshold: float | None = None,
    keep: str | Sequence[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Give each left row its k nearest right rows, and say whether each is the same thing.

    Parameters
    ----------
    left, right : DataFrame, path or array
    id : str, optional
        The column that names the rows, or "left=right". By default, rows are numbered from 1.
    on : str or list of str
        The columns to compare, each as "name" or "left=right". By default, all that both have.
    exact : str or list of str
        Columns in which a pair must agree.
    pairs : DataFrame, path or list of pairs, optional
        The IDs of some known matches, to fit the columns' weights and the threshold to.
    threshold : float, optional
        From 0, for equal rows alone, to 1. By default, it comes from the data.
    keep : str or list of str
        More columns to show.
    **options
        The other flags of `tonari match`, with "_" for "-": `drop=["note"]`.

    Returns
    -------
    DataFrame
        `left_id`, `right_id`, `rank`, `distance`, `is_match`, `differs`, and both rows' values.
        Its `attrs` hold the `threshold`, the `weights`, any `held_out` scores and the `notices`.

    Examples
    --------
    >>> import pandas as pd, tonari
    >>> left = pd.DataFrame({"name": ["Café Zürich", "Blue Lagoon"]})
    >>> right = pd.DataFrame({"name": ["Red Lion", "CAFE ZURICH AG"]})
    >>> tonari.find_matches(left, right).query("is_match").right_name.tolist()
    ['CAFE ZURICH AG']
    """
    return matches(
        [left, right],
        parse_options(options | {"id": id}, *FOR_CLEANING),
        k=check_count("-k", k),
        pairs=pairs,
        threshold=_checked(threshold),
        **_names(on=on, exact=exact, keep=keep),
    )


@for_python
def find_duplicates(
    data: Any,
    *,
    id: Any = None,
    on: str | Sequence[str] = (),
    exact: str | Sequence[str] = (),
    threshold: float | None = None,
    keep: str | Sequence[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Group the rows that are the same thing, and mark one of each group to keep.

    Parameters
    ----------
    data : DataFrame, path or array
    id, on, exact, threshold, keep, **options
        As for `tonari.find_matches`.

    Returns
    -------
    DataFrame
        A line for every row, in order: `id`, `group`, `keep`, the group's `size`, the columns in
        which the row `differs` from the kept one, and its values.

    Examples
    --------
    >>> import pandas as pd, tonari
    >>> names = ["Ada Lovelace", "Alan Turing", "LOVELACE, Ada", "Grace Hopper"]
    >>> tonari.find_duplicates(pd.DataFrame({"name": names})).group.tolist()
    [1, 2, 1, 3]
    """
    chosen = parse_options(options | {"id": id}, *FOR_CLEANING)
    names = _names(on=on, exact=exact, keep=keep)
    return duplicates(data, chosen, threshold=_checked(threshold), **names)


@for_python
def find_outliers(
    data: Any,
    *,
    reference: Any = None,
    id: Any = None,
    keep: str | Sequence[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Rank the rows by how odd they are, and name the columns that make each so.

    Parameters
    ----------
    data : DataFrame, path or array
    reference : DataFrame, path or array, optional
        Normal rows to judge them against. Each row then gets a conformal `p_value`.
    id, keep, **options
        As for `tonari.find_matches`.

    Returns
    -------
    DataFrame
        The oddest row first: `id`, `score` (about 1 for a usual row), `rank`, `columns`, and its
        values. The index is each row's position in the data, so `sort_index()` restores its order.

    Examples
    --------
    >>> import pandas as pd, tonari
    >>> rows = pd.DataFrame({"kg": [61.5, 70.2, 66, 75, 68], "m": [1.6, 1.8, 170, 1.8, 1.7]})
    >>> tonari.find_outliers(rows).loc[:, ["id", "columns"]].values[0].tolist()
    [3, 'm']
    """
    chosen = parse_options(options | {"id": id}, *FOR_CLEANING)
    return outliers(data, chosen, reference=reference, **_names(keep=keep))
