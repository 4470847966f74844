"""Every option of `evaluate`, `train`, `predict` and `load`, each defined once."""

import dataclasses
import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tonari._utils import checks
from tonari._utils.checks import check_count, check_fraction, check_not_negative, check_positive
from tonari._utils.option_fields import check_options, flag, option, options_of
from tonari.data.options import READING, ReadOptions
from tonari.options import cost_matrix
from tonari.options import value_checks as check
from tonari.voting.rule import TIE_RULES, TIED_NEIGHBOR_RULES, WEIGHTINGS

COLUMNS, TRAINING, TESTING = "Columns", "Training", "Testing"
# Options of these two groups can change without training again.
DECIDING, SEARCHING = "Deciding", "Searching"
FOR_TRAINING = COLUMNS, TRAINING, DECIDING, SEARCHING
FOR_CLEANING = "id", "drop", "use", "text", "category", "embed", "jobs", "device"
SCALES = ("auto", "none", "standard", "range", "whiten")
DISTANCES = ("auto", "plain", "learned")
REPORT_ROWS = ("worst", "none")
NO_TIME = "none"
# Each of these names a space, and so `--distance auto` keeps the plain distance.
OF_PLAIN_DISTANCE = ("scale", "metric", "pca", "reject_distance")
# Training settles or uses up these, so a model notes which were given, to be trained again alike.
SETTLED = (
    *OF_PLAIN_DISTANCE,
    "distance",
    "scoring",
    "reject_rate",
    "k",
    "weights",
    "temperature",
    "coverage",
)


@dataclass(frozen=True, eq=False)
class Options:
    """The options, checked and tidied. None leaves the choice to Tonari, or turns a rule off."""

    drop: tuple[str, ...] = option(
        COLUMNS,
        "COLUMN",
        "A column not to use. Repeat it for more.",
        default=(),
        check=check.column_names,
    )
    use: tuple[str, ...] = option(
        COLUMNS,
        "COLUMN",
        "A column to use even if it looks like an ID. Text is then taken as categories.",
        default=(),
        check=check.column_names,
    )
    id: Any = option(COLUMNS, "COLUMN", "Names each row in explanations. It is not a feature.")
    group: Any = option(COLUMNS, "COLUMN", "Keeps each group on one side of every split.")
    weight: Any = option(COLUMNS, "COLUMN", "Weighs each row in learning, voting and scores.")
    time: str | None = option(
        COLUMNS,
        "COLUMN|none",
        "Judge each row by earlier rows alone. By default, that is done where it matters.",
        check=check.column_name,
        stored_as="time",
    )
    tag: tuple[str, ...] = option(
        COLUMNS,
        "COLUMN",
        "A column to keep for --where. It is no feature, unless --use names it too.",
        default=(),
        check=check.tags,
    )
    text: tuple[str, ...] = option(
        COLUMNS,
        "COLUMN",
        "A column to use as free text, matched by its words or by --embed. Repeat it for more.",
        default=(),
        check=check.column_names,
    )
    category: tuple[str, ...] = option(
        COLUMNS,
        "COLUMN",
        "A column of codes, such as postcodes, that are no quantities. Repeat it for more.",
        default=(),
        check=check.column_names,
    )
    unknown_label: Any = option(
        COLUMNS,
        "NAME",
        "The label of rows that ought to be rejected.",
        check=check.label,
        stored_as="unknown_label",
    )

    task: str = option(
        TRAINING,
        None,
        "Predict a class or a number. auto regresses a --label that looks continuous.",
        default="auto",
        choices=("auto", "classify", "regress"),
        stored_as="task",
    )
    distance: str = option(
        TRAINING,
        None,
        "Learn the distance from the labels. auto tries that, and keeps the better.",
        default="auto",
        choices=DISTANCES,
    )
    scale: str = option(TRAINING, None, "How numbers are scaled.", default="auto", choices=SCALES)
    pca: int | None = option(
        TRAINING, "N", "Search among the first N principal components.", check=check_count
    )
    image_shape: Any = option(
        TRAINING,
        "HEIGHTxWIDTH",
        "Take each row of numbers as an image, such as 28x28 or, in colour, 32x32x3.",
        check=check.image_shape,
    )
    deskew: bool = option(TRAINING, None, "Centre images, and shear them upright.", default=False)
    denoise: bool = option(TRAINING, None, "Smooth images.", default=False)
    metric: str = option(
        TRAINING,
        "NAME",
        "euclidean (the default), cosine, inner_product, manhattan and others.",
        default="euclidean",
        check=check.metric,
        stored_as="metric",
    )
    scoring: str = option(
        TRAINING,
        "NAME",
        f"What to tune for: {', '.join(check.SCORINGS)}.",
        default="",
        check=check.scoring,
    )
    reduce: str | None = option(
        TRAINING,
        None,
        "Drop suspect rows, needless rows, or both.",
        choices=("edit", "condense", "both"),
    )
    reject_rate: float | None = option(
        TRAINING,
        "SHARE",
        "Find the --reject-distance that rejects this share.",
        check=partial(check_fraction, allow_1=False),
    )

    k: int | None = option(
        DECIDING,
        "K",
        "How many neighbours vote. By default, training chooses.",
        check=check_count,
        stored_as="k",
    )
    weights: str | None = option(
        DECIDING, None, "By default, training chooses.", choices=WEIGHTINGS, stored_as="weights"
    )
    temperature: float | None = option(
        DECIDING,
        "T",
        "For softmax weights. Training chooses; 0.07 for --weights softmax on a plain distance.",
        check=check_positive,
        stored_as="temperature",
    )
    prior: float = option(
        "",
        None,
        "The part of the probability that is spread evenly over the classes. Training chooses it.",
        default=0.0,
        check=partial(check_fraction, allow_1=False),
        stored_as="prior",
    )
    curve: Any = option(
        "",
        None,
        "For two classes, the knots of a curve that calibrates probabilities, from training.",
        check=check.curve,
        stored_as="curve",
    )
    half_life: float | None = option(
        "",
        None,
        "The age, in the unit of --time or in days, that halves a row's vote. Training chooses it.",
        check=check_positive,
        stored_as="half_life",
    )
    tied_neighbors: str = option(
        DECIDING,
        None,
        "Of rows as near as the k-th, all share the last votes (the default), or the first vote.",
        default="share",
        choices=TIED_NEIGHBOR_RULES,
        stored_as="tied_neighbors",
    )
    class_weight: Any = option(
        DECIDING,
        "balanced|A=5,B=1",
        "Scales each class's votes.",
        check=check.class_weight,
        stored_as="class_weight",
    )
    costs: Any = option(
        DECIDING,
        "MATRIX",
        "Give the answer of least expected cost: TRUE:PREDICTED=COST,… and reject=COST, or a file.",
        check=cost_matrix.costs,
        stored_as="costs",
    )
    positive: Any = option(
        DECIDING,
        "LABEL",
        "The class to rank rows by. Of two classes, it is the rarer by default.",
        check=check.label,
        stored_as="positive",
    )
    ties: str = option(
        DECIDING,
        None,
        "Who gets a tied vote.",
        default="smallest",
        choices=TIE_RULES,
        stored_as="ties",
    )
    reject_distance: float | None = option(
        DECIDING,
        "D",
        "Reject a row whose nearest neighbour is this far.",
        check=check_not_negative,
        stored_as="reject_distance",
    )
    reject_confidence: float | None = option(
        DECIDING,
        "SHARE",
        "Reject a row whose winner has less of the vote.",
        check=check_fraction,
        stored_as="reject_confidence",
    )
    reject_label: Any = option(
        DECIDING,
        "NAME",
        "The prediction for a rejected row.",
        check=check.label,
        stored_as="reject_label",
    )
    coverage: float | None = option(
        DECIDING,
        "SHARE",
        "Also give a set of labels, or an interval, that holds the true one this often.",
        check=partial(check_fraction, allow_0=False, allow_1=False),
        stored_as="coverage",
    )
    seed: int = option(
        DECIDING,
        "N",
        "For splits, samples and random ties; 0 by default.",
        default=0,
        check=check.seed,
        stored_as="seed",
    )

    algorithm: str = option(
        SEARCHING,
        "NAME",
        "auto, brute, projection, kd_tree, ball_tree, sweep or naive.",
        default="auto",
        check=check.algorithm,
        stored_as="algorithm",
    )
    eps: float = option(
        SEARCHING,
        "E",
        "Allow neighbours up to 1 + E times as far as the true ones.",
        default=0.0,
        check=check_not_negative,
        stored_as="eps",
    )
    embed: str | None = option(
        SEARCHING,
        "MODEL",
        "A pretrained encoder of text or images: a Hugging Face name, or a folder. A saved model "
        "takes only its own.",
        check=check.encoder,
    )
    jobs: int | None = option(SEARCHING, "N", "Threads. By default, every core.", check=check.jobs)
    device: str = option(
        SEARCHING, "cpu|cuda", "Where to search, and to embed.", default="cpu", check=check.device
    )

    test_size: float = option(
        TESTING,
        "SHARE",
        "How much to hold out; 0.25 by default.",
        default=0.25,
        check=partial(check_fraction, allow_0=False, allow_1=False),
    )
    cv: int | None = option(
        TESTING, "FOLDS", "Train once for each fold, and so test every row.", check=check.folds
    )
    compare: str | None = option(
        TESTING, None, "Also try two SVMs, or a forest and boosted trees.", choices=("svm", "trees")
    )

    reading: ReadOptions = field(default_factory=ReadOptions)
    names_metric: bool = False  # if not, documents get cosine distance
    names_task: bool = False  # if not, labels that look like no classes are refused

    def __post_init__(self) -> None:
        check_options(self)
        if self.reject_rate is not None and self.reject_distance is not None:
            raise ValueError("--reject-rate finds the --reject-distance; give only one of them.")
        if self.costs and self.class_weight:
            raise ValueError(
                "--costs needs true probabilities, which --class-weight bends. Give only --costs."
            )
        for name, is_given in {
            "--reject-rate": self.reject_rate is not None,
            "--reject-distance": self.reject_distance is not None,
            "--weights distance": self.weights == "distance",
            "--eps": self.eps,
            f"--reduce {self.reduce}": self.reduce in ("condense", "both"),
        }.items():
            if is_given:
                checks.check_true_distance(self.metric, name)
        pixel_options = {name: getattr(self, name) for name in ("image_shape", "deskew", "denoise")}
        for name, value in (pixel_options | {"image_size": self.reading.image_size}).items():
            if value and self.embed:
                raise ValueError(f"{flag(name)} is for comparing pixels, and so not for --embed.")
        if self.coverage is not None and self.reduce:
            raise ValueError(
                "--coverage cannot be kept with --reduce, since the reduction sees the label of "
                "every row that could be held out. Give only one of them."
            )
        for name in ("scale", "metric", "pca") if self.distance == "learned" else ():
            if (value := getattr(self, name)) != getattr(Options, name):
                raise ValueError(
                    f"--distance learned cannot honour {flag(name)} {value}, since it learns a "
                    "Euclidean space of its own. Give only one of them."
                )

    @property
    def is_vote_open(self) -> bool:
        """Whether training may shape the vote freely: neither k nor the weights are given."""
        return self.k is None and self.weights is None

    @property
    def names_space(self) -> bool:
        """Whether the user has said how columns become a distance, so that nothing is added."""
        is_named = self.scale != "auto" or self.names_metric or self.pca
        return bool(is_named) or self.reject_distance is not None

    def asked(self) -> dict[str, Any]:
        """Those of the `SETTLED` options that were given."""
        given = {n: own for n in SETTLED if (own := getattr(self, n)) != getattr(Options, n)}
        return given | ({"metric": self.metric} if self.names_metric else {})

    def changed(self, **changes: Any) -> "Options":
        return dataclasses.replace(self, **changes)

    def searching(self) -> dict[str, Any]:
        """The keywords of a searcher or a sampler."""
        return {
            "metric": self.metric,
            "algorithm": self.algorithm,
            "n_jobs": self.jobs,
            "device": self.device,
        }


def names_in(*groups: str) -> list[str]:
    """The names of the options of these groups. An option's own name may stand for a group."""
    every = options_of(Options) | options_of(ReadOptions)
    return [name for name, described in every.items() if {name, described.group} & {*groups}]


def given_options(given: Mapping[str, Any], *groups: str) -> dict[str, Any]:
    """Refuse keywords that are no options of these groups, and drop those that are None."""
    allowed = names_in(*groups)
    if unknown := sorted(set(given) - set(allowed)):
        close = difflib.get_close_matches(unknown[0], allowed, 1)
        advice = f"Did you mean {close[0]}?" if close else f"Use any of: {', '.join(allowed)}."
        raise ValueError(f"{unknown[0]} is not an option here. {advice}")
    return {name: value for name, value in given.items() if value is not None}


def parse_options(given: Mapping[str, Any], *groups: str) -> Options:
    """Make `Options` of a user's keywords. Those of reading files are always allowed."""
    options = given_options(given, *groups, READING)
    reading = {name: options.pop(name) for name in names_in(READING) if name in options}
    if options.get("distance", "auto") == "auto" and options.keys() & OF_PLAIN_DISTANCE:
        options["distance"] = "plain"
    named = {
        "names_metric": "metric" in options,
        "names_task": options.get("task", "auto") != "auto",
    }
    return Options(**options, **named, reading=ReadOptions(**reading))
