"""An evaluation of a number, in words."""

from collections.abc import Iterator

from tonari._utils.notices import counted
from tonari._utils.number_text import amount, full_amount, percent
from tonari.targets.score_text import (
    ERRORS,
    SCORE_NAMES,
    Facts,
    Line,
    TextTable,
    figure,
    folds_line,
    score,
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
                    percent(each["reached"]),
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
            yield (
                "Typical miss",
                f"{percent(facts['percentage_error'])} of the true value (the median)",
            )
        if facts["cv"]:
            yield folds_line(facts["cv"], "rmse", amount)
        errors = ", ".join(score(name, facts["baseline_scores"][name]) for name in ERRORS)
        mean = " of each fold" if facts["cv"] else f", {full_amount(facts['baseline_label'])}"
        yield "Baseline", f"{errors}, by always answering the mean{mean}"
        if facts["reject_distance"] is not None:
            yield (
                "Rejected",
                f"{percent(facts['reject_rate'], 2)} ({facts['n_rejected']:,} of the rows)",
            )
        if found := facts["coverage"]:
            yield (
                "Intervals",
                f"{percent(found['reached'])} hold the true number ({100 * found['asked']:g}% "
                f"asked), with a mean width of {amount(found['mean_width'])}",
            )
