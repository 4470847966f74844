"""Draws reduction.png, beside this file: python docs/images/draw_reduction.py"""

from pathlib import Path

from matplotlib.figure import Figure

import tonari
from tonari import CondensedNearestNeighbors, EditedNearestNeighbors, datasets, plot


def main() -> None:
    moons = datasets.problem("moons")
    X, y = moons.sample(800, random_state=0)
    edited = EditedNearestNeighbors(max_rounds=None).fit_resample(X, y)
    panels = {
        "All rows": (X, y),
        "Edited": edited,
        "Condensed": CondensedNearestNeighbors().fit_resample(X, y),
        "Edited, then condensed": CondensedNearestNeighbors().fit_resample(*edited),
    }
    figure = Figure(figsize=(9, 7), layout="constrained")
    for ax, (title, kept) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        model = tonari.KNeighborsClassifier(n_neighbors=1).fit(*kept)
        regions = tonari.decision_map(model, moons.bounds, 600)
        plot.decision_map(regions, *kept, problem=moons, legend=False, ax=ax)
        error = moons.generalisation_error(model)
        ax.set(title=f"{title}: {len(kept[1])} rows, {error:.1%} error", xticks=[], yticks=[])
    note = f"Shading: 1-NN's answer. Dotted: the Bayes boundary, {moons.bayes_error():.1%} error."
    figure.supxlabel(note)
    figure.savefig(Path(__file__).with_name("reduction.png"), dpi=110)


if __name__ == "__main__":
    main()
