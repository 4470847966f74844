"""The checks of scikit-learn that no neighbours method with sample weights can pass."""

WEIGHTS_AS_REPEATS = dict.fromkeys(
    (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")),
    "a weight multiplies one vote, where repeated rows would also take up more of the k places",
)
