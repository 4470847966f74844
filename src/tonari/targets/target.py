"""The seam between the kinds of label and everything else.

A `Target` holds the labels of some rows. It hands out a `Vote` that predicts, a `Tuner` that
chooses the vote, a `Scorer` that judges test rows, and a `Summary` that puts the figures in words.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notice, Notices
from tonari.data.examples import Examples
from tonari.data.rows import Layout
from tonari.options.definitions import Options
from tonari.selection.splits import Split
from tonari.targets.row_weights import RowWeights
from tonari.targets.score_text import Facts, Line, TextTable
from tonari.voting.decider import Decisions
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import Calibration
from tonari.voting.rule import Rule

if TYPE_CHECKING:
    from tonari.encoding.learned import Loss

Searched: TypeAlias = Sequence[tuple[Split, Neighbors]]  # splits, with their test rows' neighbors


class Coverage(NamedTuple):
    """How often sets or intervals should hold the truth, and what they rest on."""

    rate: float
    calibration: Calibration


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """What a model answered. Every field has an entry for each row, so folds can be pooled."""

    truth: Array  # in the form of `Target.y`
    predicted: Array
    is_rejected: Array
    weights: Array | None = None  # the user's
    nearest: Array | None = None  # the distance to the nearest training row

    @property
    def is_scored(self) -> Array:
        """Whether each row counts toward the scores."""
        raise NotImplementedError

    def mean(self, values: Array) -> float:
        """Of a value for each row, by their weights."""
        return float(np.average(values, weights=self.weights))

    def worst_rows(self) -> Array:
        """The rows with a wrong answer, the worst first."""
        raise NotImplementedError

    def take(self, rows: Array) -> Self:
        taken = {name: cells[rows] for name, cells in vars(self).items() if cells is not None}
        return dataclasses.replace(self, **taken)

    def followed_by(self, *others: Self) -> Self:
        names = (name for name, cells in vars(self).items() if cells is not None)
        joined = {n: np.concatenate([getattr(each, n) for each in (self, *others)]) for n in names}
        return dataclasses.replace(self, **joined)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """How one vote did on held-out training rows."""

    k: int
    rule: Rule
    score: float  # higher is better, so a loss is negated
    log_loss: float | None = None
    rows: Array
    answers: Any  # the target's own kind of `Answers`, for `rows`


SUSPECT_NEIGHBORS = 10  # that are shown beside a suspect, and the fewest that judge it


class Suspects(NamedTuple):
    """Training rows whose neighbors contradict their label, the most suspect first."""

    rows: Array
    suggested: Array  # labels
    confidence: Array
    remarks: list[str]


class Legend(NamedTuple):
    """How a picture colours the model's rows, and then the test rows."""

    names: list[str]  # of the classes, or of rising bands of numbers
    indices: Array  # each row's position in `names`
    labels: Array  # each row's own
    verdicts: Array | None  # for classes, the position of each test row's answer
    answers: Array  # for each test row, as text
    wrong: Array  # the test rows to mark, the worst first


class Vote(Protocol):
    """Turns neighbors into answers. It refuses what only another kind of target can give."""

    rule: Rule
    reject_label: Any

    def predict(self, neighbors: Neighbors) -> Array: ...
    def decide(self, neighbors: Neighbors) -> Decisions: ...
    def probabilities(self, neighbors: Neighbors) -> Array: ...
    def sets(self, features: Table, neighbors: Neighbors, coverage: Coverage) -> list[Array]: ...
    def intervals(self, neighbors: Neighbors, coverage: Coverage) -> Array: ...

    def columns(
        self, features: Table, neighbors: Neighbors, coverage: Coverage | None
    ) -> dict[str, Array]:
        """The columns that `tonari predict` writes, from `prediction` on."""

    def calibration(self, found: Sequence[Neighbors], features: Table) -> Calibration:
        """What sets or intervals rest on, from held-out training rows with these `features`."""

    def ranking(self, neighbors: Neighbors) -> tuple[str, Array]:
        """What `--top` ranks queries by, the highest first, and the name of its column."""

    def factors(self, rows: Array) -> Array:
        """What the votes of these training rows are multiplied by."""

    def parts(self, neighbors: Neighbors) -> tuple[Array, Array]:
        """Each neighbor's part of the vote, and how many more rows are tied with each k-th."""

    def in_words(self, neighbors: Neighbors, beyond: int) -> str:
        """One query's vote as a clause. `beyond` counts the further tied rows."""


class Tuner(Protocol):
    """Judges votes on held-out training rows."""

    default_ks: Array
    error_name: str

    def best_vote(self, found: Searched, ks: Array, rules: Sequence[Rule]) -> Trial:
        """Try every k with every rule."""

    def best_trial(self, trials: Sequence[Trial]) -> int:
        """The position of the best of several trials on the same rows. Of level ones, the first."""

    def calibration(self, trial: Trial, features: Table) -> Calibration:
        """What sets or intervals rest on. `features` are those of all rows."""

    def errors(self, found: Searched, ks: Array, rule: Rule) -> tuple[Array, Array]:
        """For each k, the error as a fraction, and its standard error."""

    def losses(self, found: Searched, k: int, rule: Rule) -> Array:
        """How far each row's vote is from the truth, squared."""

    def suspects(self, found: Searched, rule: Rule) -> Suspects: ...


class Scorer(Protocol):
    """Judges answers for test rows. A fold's `Vote` or `Target` may lack some of its classes."""

    def truth(self, test: Examples) -> Array:
        """The test rows' labels, in the form of `Target.y`."""

    def answers(
        self, vote: Any, truth: Array, features: Table, found: Neighbors, coverage: Coverage | None
    ) -> Answers: ...

    def translated(self, fold: Any, y: Array) -> Array:
        """Predictions in the form of a fold's `y`, in the form of this target's."""

    def rivals(self, kind: str, is_sparse: bool, notices: Notices) -> dict[str, Any]:
        """The unfitted scikit-learn models that `--compare` names."""

    def compared(self, scored: Any, theirs: Array, groups: Array | None) -> tuple[Facts, float]:
        """Another model's scores, and the p-value of its difference from these answers."""

    def fold_figures(self, answers: Any) -> Facts: ...

    def figures(
        self, answers: Any, test: Examples, bayes: Callable[..., Facts], notices: Notices
    ) -> Facts:
        """The target's own keys of `--json`. `bayes` brackets the Bayes error, given `Voters`."""

    def warnings(self, scored: Any, groups: Array | None) -> list[Notice]: ...
    def is_poor(self, scored: Any) -> bool: ...
    def legend(self, kept: Array, test: Examples, answers: Any) -> Legend: ...


class Summary(Protocol):
    """Puts an evaluation's figures in words, for the terminal and the page alike."""

    template: str  # of the report
    compared_scores: tuple[str, ...]
    compared_rows: str

    def label(self, facts: Facts) -> str: ...
    def lines(self, facts: Facts) -> Iterator[Line]: ...

    def tables(self, facts: Facts) -> Iterator[list[TextTable]]:
        """For the terminal, which shows the first of each list that fits."""


class Target(Protocol):
    """The labels of some rows."""

    task: ClassVar[str]  # its name for --task
    summary: ClassVar[Summary]
    # The types of the columns of `Vote.columns` beside `prediction` and `rejected`.
    answer_types: ClassVar[Mapping[str, Any]]

    @staticmethod
    def settled(options: Options) -> Options:
        """The options with this task and its default scoring. Those of another task are refused."""

    @staticmethod
    def read(
        rows: Examples, options: Options, notices: Notices, like: Layout | None = None
    ) -> Examples:
        """The rows with labels of this kind. `like` is the layout of training."""

    @classmethod
    def of(cls, labels: Array) -> Self:
        """The target of labels that `read` gave."""

    @classmethod
    def restored(cls, arrays: Mapping[str, Array]) -> Self:
        """The reverse of `stored`. Raises ValueError if the arrays are not sound."""

    def stored(self) -> dict[str, Array]: ...
    def __len__(self) -> int: ...

    @property
    def y(self) -> Array:
        """Each row's class index, or its number."""

    @property
    def weights(self) -> RowWeights: ...

    def weighted(self, weights: RowWeights) -> Self: ...

    @property
    def classes(self) -> Array:
        """The labels in order; none for numbers."""

    @property
    def labels(self) -> Array:
        """Each row's label, as the user gave it."""

    def strata(self) -> Array:
        """What splits keep in proportion."""

    def as_numbers(self) -> Array:
        """The labels for a model of squared errors: (rows, a few columns)."""

    def check(self, rows: Examples, options: Options, notices: Notices) -> None:
        """Refuse labels that cannot be predicted, and remark on doubtful ones."""

    def check_varied(self, rows: Examples) -> None:
        """Refuse training rows that all have one label."""

    def unjudged_share(self, groups: Array | None) -> float:
        """The share of rows whose label no other row, or no other group, could predict."""

    def take(self, rows: Any) -> Self:
        """Some rows, with all the classes still."""

    def compacted(self, notices: Notices) -> Self:
        """The same rows, without the classes that none of them has."""

    def appended(self, labels: Array, notices: Notices) -> Self:
        """These rows and more, with no weights."""

    def tie_summaries(self, rows: Array | None) -> Table:
        """What a vote needs to know of these rows, or of all, if they are tied: see `TiedRows`."""

    def loss(self, options: Options) -> "Loss": ...
    def vote(self, options: Options, rule: Rule) -> Vote: ...
    def tuner(self, options: Options, groups: Array | None) -> Tuner: ...
    def scorer(self, options: Options) -> Scorer: ...
