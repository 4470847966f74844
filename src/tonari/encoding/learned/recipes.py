"""The networks to train for some data, and how. One set of rules serves all tables."""

from typing import Literal, NamedTuple

from tonari.encoding.learned.matmul import padded
from tonari.encoding.learned.network_inputs import Inputs

MAX_WHITENED_INPUTS = 1024
MIN_SCREENED_INPUTS = 100
MANY_ROWS = 10_000  # they bear a larger network, trained faster and with less dropout


class Recipe(NamedTuple):
    """One kind of network, and its training. Sizes of matrices are `padded`."""

    view: Literal["scaled", "whitened", "screened"] = "scaled"
    has_bins: bool = False
    is_local: bool = False  # whether each batch comes from one region of the space
    hidden: int = 96  # units
    width: int = 16  # of its space, with the constant coordinate
    linear_size: float = 4.0  # the typical length of a mapped row before training
    batch: int = 128  # candidates in a step
    queries: int = 128  # those of them that are also voted on
    steps: int = 800  # at most
    cooling: float = 0.3  # the last fraction of the steps, over which the rates fall to 0
    rate: float = 0.006
    scale_rate: float = 0.08  # of the columns' scales
    decay: float = 0.02
    scale_decay: float = 0.02
    dropout: float = 0.25  # of hidden units
    input_dropout: float = 0.0
    noise: float = 0.0
    first_check: int = 10  # steps
    patience: int = 2  # checks with no gain
    voters: int = 1024  # candidates in a check
    sharpness: float = 1.5  # a check has more candidates than a step, so its vote is sharper


def _within(value: float, lowest: int, highest: int) -> int:
    return min(max(int(value), lowest), highest)


def _for_sparse_rows(base: Recipe, rows: int) -> Recipe:
    linear = base._replace(hidden=0, width=max(base.width, 64), input_dropout=0.3)
    if rows <= MANY_ROWS:
        return linear
    # A random start keeps the plain distance, which helps few rows. To many it is only noise.
    return linear._replace(
        linear_size=0.3,
        batch=512,
        queries=512,
        steps=_within(rows / 25, 600, 5000),
        rate=0.02,
        input_dropout=0.15,
    )


def recipes_for(rows: int, inputs: Inputs, outcomes: int, *, shares_scale: bool) -> list[Recipe]:
    """Each recipe is trained several times, with different rows held out."""
    base = Recipe(
        width=16 if outcomes <= 8 else 32 if outcomes <= 40 else 128,
        batch=padded(_within(rows / 16, 128, 512)),
        steps=_within(rows / 10, 800, 10_000),
        first_check=_within(rows / 100, 10, 500),
        voters=_within(max(8 * outcomes, rows / 4), 1024, 4096),
    )
    if inputs.is_sparse:
        return [_for_sparse_rows(base, rows)]
    if rows > MANY_ROWS:
        base = base._replace(
            hidden=padded(_within(rows / 200, 96, 256)),
            width=max(base.width, 32),
            batch=256,
            queries=256,
            rate=0.012,
            dropout=0.1,
            patience=3,
        )
    screened = [base._replace(view="screened")] * (len(inputs.used) >= MIN_SCREENED_INPUTS)
    if shares_scale:
        # Each pixel or coordinate repeats what others say, so none should be relied on alone.
        if rows > MANY_ROWS:
            base = base._replace(linear_size=2, scale_rate=0.01)
        recipes = [base._replace(input_dropout=0.15), base._replace(view="whitened", noise=0.15)]
    else:
        binned = base._replace(has_bins=True, decay=0.1)
        # With few rows, bins only get in the way where the label is smooth in the columns.
        local = binned._replace(
            view="whitened", has_bins=rows > MANY_ROWS, is_local=True, sharpness=1
        )
        recipes = [binned, local, binned._replace(hidden=0)]
    if len(inputs.used) > MAX_WHITENED_INPUTS:
        recipes = [recipe for recipe in recipes if recipe.view != "whitened"]
    return recipes + screened
