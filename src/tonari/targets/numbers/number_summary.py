"""An evaluation of a number, in words."""

from collections.abc import Iterator

from tonari._utils.notices import amount, counted
from tonari.targets.score_text import (
    ERRORS,
    SCORE_NAMES,
    Facts,
    Line,
    TextTable,
    figure,
    folds_line,
    score,
    share,
)


class NumberSummary:
    template = "numbers.html"
    compared_scores: tuple[str, ...] = (*ERRORS, "r2")
    compared_rows = "without the rejected rows"

    def label(self, facts: Facts) -> str:
        return "a number"

    def tables(self, facts: Facts) -> Iterator[list[TextTable]]:
        if facts["coverage"]:
            cells = [
                (
                    " to ".join(map(amount, each["predicted"])),
                    f"{each['rows']:,}",
                    share(each["reached"]),
                    amount(each["mean_width"]),
                )
                for each in facts["coverage"]["by_tenth"]
            ]
            header = "predicted", "rows", "hold", "mean width"
            yield [TextTable("Intervals, by tenth of the prediction", header, cells)]

    def lines(self, facts: Facts) -> Iterator[Line]:
        rows = f" on {counted(facts['n_test'] - facts['n_rejected'], 'test row')}"
        for name, value in facts["scores"].items():
            low, high = (
                "any" if end is None else figure(name, end) for end in facts[f"{name}_interval"]
            )
            yield SCORE_NAMES[name], f"{figure(name, value)}{rows} (95% interval: {low} to {high})"
            rows = ""
        if facts["percentage_error"] is not None:
            yield "Typical miss", f"{facts['percentage_error']:.1%} of the true value (the median)"
        if facts["cv"]:
            yield folds_line(facts["cv"], "rmse", amount)
        errors = ", ".join(score(name, facts["baseline_scores"][name]) for name in ERRORS)
        yield (
            "Baseline",
            f"{errors}, by always answering the mean, {amount(facts['baseline_label'], 6)}",
        )
        if facts["reject_distance"] is not None:
            yield "Rejected", f"{facts['reject_rate']:.2%} ({facts['n_rejected']:,} of the rows)"
        if found := facts["coverage"]:
            yield (
                "Intervals",
                f"{found['reached']:.1%} hold the true number ({100 * found['asked']:g}% asked), "
                f"with a mean width of {amount(found['mean_width'])}",
            )
