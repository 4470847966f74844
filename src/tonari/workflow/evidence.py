"""All that an evaluation rests on, from one test set or from the folds of `--cv`."""

from typing import Any, NamedTuple

from tonari._utils.arrays import Array
from tonari.encoding.schema import Values
from tonari.model.examples import Examples
from tonari.workflow.testing import Answers, Tested
from tonari.workflow.training import Training


class Contender(NamedTuple):
    """How one model of a comparison did on the test rows that have a class. It rejects none."""

    name: str
    n_train: int
    is_right: Array
    seconds_per_prediction: float


class Mistake(NamedTuple):
    """A wrong answer of a fold's model, described while that model was at hand."""

    rank: tuple[float, float]  # the worst sorts first
    case: Any  # as the report shows it


class Evidence(NamedTuple):
    """Test rows and their answers. Class indices are those of `training`."""

    training: Training  # with --cv, that of all rows, which itself is not tested
    rows: Examples
    values: Values
    answers: Answers
    seconds: float
    contenders: list[Contender]  # k-NN first; only with --compare
    tested: Tested | None = None  # only without --cv
    fold_of: Array | None = None  # this and the rest, only with --cv
    folds: tuple[dict[str, Any], ...] = ()  # as `--json` prints them
    mistakes: tuple[Mistake, ...] = ()
