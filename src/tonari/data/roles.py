"""Which of a table's columns is the label, which are features, and which are kept as typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tonari.data.blocks import Table
from tonari.data.names import Finder, abridged, names_by_position
from tonari.data.rows import Layout, Request


@dataclass
class Roles:
    """The column indices for each role."""

    names: Sequence[str]  # of all columns; those of training, if they are matched by position
    label: int | None = None
    kept: dict[str, int] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)

    @property
    def as_typed(self) -> set[int]:
        return {at for at in (*self.kept.values(), self.label) if at is not None}


def _names(table: Table, request: Request) -> Sequence[str]:
    """The table's own names or, if it or the training table has no header, those of training."""
    like = request.like
    if like is None or not like.kinds or (like.has_header and table.has_header):
        return table.columns
    if table.has_header and not set(like.sources) - set(table.columns) and "0" not in table.columns:
        return table.columns
    finder = Finder(table.columns)
    extra = {finder.index(name) for name in request.keep if table.has_header} - {None}
    if len(table.columns) - len(extra) < len(like.columns) - (not request.is_labelled):
        extra = set()
    width = len(table.columns) - len(extra)
    matched = iter(names_by_position(width, like, request.is_labelled, table.name))
    if like.has_header or table.has_header:
        table.say("matched-by-position", f"The columns of {table.name} are matched by position.")
    return [name if at in extra else next(matched) for at, name in enumerate(table.columns)]


def _default_label(table: Table, names: Sequence[str]) -> int:
    label = len(names) - 1 if table.label is None else table.label
    which = "its last column" if table.label is None else "the column that it declares"
    text = f"The label of {table.name} is {which}, {names[label]!r}; see --label."
    table.say("default-label", text)
    return label


def _training_features(table: Table, roles: Roles, like: Layout) -> dict[str, int]:
    """Find each column of training by name."""
    finder = Finder(roles.names)
    # A model shows its own rows with mixed units in a column apart, and takes them back so too.
    wanted = *like.sources, *(name for name in like.unit_columns if name in like.kinds)
    features = {name: at for name in wanted if (at := finder.index(name)) is not None}
    if missing := [repr(name) for name in like.sources if name not in features]:
        noun = "column" if len(missing) == 1 else "columns"
        raise ValueError(
            f"{table.name} lacks the training {noun} {abridged(missing)}. "
            f"It has: {abridged(roles.names)}."
        )
    if roles.label is not None and roles.label in features.values():
        raise ValueError(
            f"Column {roles.names[roles.label]!r} of {table.name} is one that the model "
            "predicts from. Name the column of labels with --label."
        )
    return features


def _other_columns(table: Table, roles: Roles, request: Request, drop: set[int]) -> dict[str, int]:
    """The features of a training table, or of one for a model that was trained on an array."""
    like, left_out = request.like, {roles.label, *drop} - {None}
    if ignored := sorted(table.ignored - left_out):
        left_out.update(ignored)
        names = abridged(repr(roles.names[at]) for at in ignored)
        text = f"Left out {names}, which {table.name} declares not to be features."
        table.say("declared-not-features", text)
    if like and len(roles.names) - len(left_out) != like.width:
        left_out.update(roles.kept.values())
    features = {name: at for at, name in enumerate(roles.names) if at not in left_out}
    if like and not request.is_labelled and len(features) - 1 == like.width:
        name, _ = features.popitem()
        text = f"Left out the last column of {table.name}, {name!r}, as its label."
        table.say("skipped-label-column", text)
    if like:
        like.check_width(table.name, len(features))
    if not features:
        label = roles.names[roles.label or 0]
        message = f"{table.name} has no column to learn from beside its label, {label!r}."
        if table.row_word == "line":
            message += " If it has several columns, name their --separator."
        raise ValueError(message)
    return features


def assign_roles(table: Table, request: Request) -> Roles:
    """Find the columns that a request names, and those that the training table had."""
    like, roles = request.like, Roles(_names(table, request))
    own, finder = Finder(table.columns), Finder(roles.names)

    def find(name: str, option: str) -> int:
        at = own.index(name) if table.has_header else None
        return finder.named_by_user(name, option, table.name) if at is None else at

    roles.kept = {
        name: find(name, "Column")
        for name in request.keep
        if name not in request.may_lack or finder.index(name) is not None
    }
    if request.is_labelled:
        label = like.label if like and like.kinds and request.label is None else request.label
        roles.label = (
            _default_label(table, roles.names) if label is None else find(label, "--label")
        )
    if like and like.kinds:
        roles.features = _training_features(table, roles, like)
    else:
        drop = {find(name, "--drop") for name in request.drop}
        roles.features = _other_columns(table, roles, request, drop)
    return roles
