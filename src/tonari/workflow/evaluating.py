"""`evaluate`, for classes and for numbers."""

from typing import Any

from tonari._utils.notices import Notices
from tonari.model.options import FOR_TRAINING, TESTING, parse_options
from tonari.workflow import assessing
from tonari.workflow.regression import assessing as regression
from tonari.workflow.training import load_examples


def evaluate(data: Any, label: Any = None, *, test: Any = None, **options: Any) -> Any:
    """Hold out test rows, train on the rest as `train` does, and say how far to trust the model.

    Parameters
    ----------
    data, label
        As for `tonari.train`.
    test : DataFrame, path, or the pair (X, y), optional
        By default, the data's own test split, or else a stratified quarter of its rows.
    **options
        The flags of `tonari evaluate`, with "_" for "-": `group="patient"`, `seed=1`.
        With `cv=5`, all of training is repeated for each of 5 folds, and every row is tested once.

    Returns
    -------
    Evaluation
        With `accuracy`, `accuracy_interval`, `model` and each other key of `--json`. For numbers,
        `rmse`, `mae` and `r2` take the place of the accuracy.

    Examples
    --------
    >>> import tonari
    >>> result = tonari.evaluate("digits", k=3)
    >>> result.accuracy > 0.97 > result.baseline
    True
    """
    chosen, notices = parse_options(options, *FOR_TRAINING, TESTING), Notices()
    for name, given in (("--test", test), ("--test-size", options.get("test_size"))):
        if chosen.cv and given is not None:
            raise ValueError(f"--cv tests every row, so it takes no {name}. Give only one of them.")
    rows, own_test, chosen = load_examples(data, label, chosen, notices)
    if chosen.cv and own_test:
        notices.add(f"--cv leaves out the {len(own_test):,} test rows that come with the data.")
    assess = regression.assess if chosen.is_regression else assessing.assess
    return assess(rows, own_test, test, chosen, notices)
