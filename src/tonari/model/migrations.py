"""Brings what an older model file holds up to today's format, one version at a time."""

from typing import Any

from tonari._utils.arrays import Array
from tonari.encoding.encoder import from_format_2

# Format 2 kept no codes, and training gave only these warnings.
_CODES = {"Possible leak": "leaking-column", "Poor recall": "poor-recall"}


def _from_1(description: dict[str, Any], _arrays: dict[str, Array]) -> None:
    description |= {"tags": [], "documents": None, "least_spread": 0.0}
    description["options"] |= {"task": "classify", "prior": 0.0, "coverage": None}
    description["options"]["tied_neighbors"] = "first"
    description["layout"]["not_missing"] = {}
    description["history"]["distance_trial"] = None


def _asked(description: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """Format 2 did not say which options were given, so all are kept that may have been."""
    options, scale = description["options"], description["encoder"]["scale"]
    validation = description["history"]["validation"] or {}
    asked = {"coverage": options["coverage"], "scoring": validation.get("scoring")}
    if not options["prior"]:  # only a vote that was left open has one
        asked |= {name: options[name] for name in ("k", "weights")}
    if description["history"]["distance_trial"] and options["reject_distance"] is None:
        return asked
    if "encoder.learned.linear" in arrays:
        return asked | {"distance": "learned"}
    if scale == "centred":
        return asked | {"distance": "plain"}
    asked |= {name: options[name] for name in ("metric", "temperature", "reject_distance")}
    axes = arrays.get("encoder.axes")
    return asked | {"scale": scale, "pca": None if axes is None else axes.shape[1]}


def _from_2(description: dict[str, Any], arrays: dict[str, Array]) -> None:
    old = [(each["name"], each["kind"], each["categories"]) for each in description["columns"]]
    columns, encoder = from_format_2(old)
    description["columns"] = [{"name": name, "kind": kind} for name, kind in columns]
    description["encoder"] |= encoder
    description["layout"] |= {"edition": 1, "deep_range": None}
    description["layout"] |= {key: {} for key in ("decimals", "fractions", "unit_columns")}
    description["layout"] |= {key: [] for key in ("accounts", "languages", "missing_labels")}
    arrays["categories"] = arrays.pop("texts")
    if documents := description.pop("documents"):
        for at, sizes in enumerate(documents.pop("vocabularies")):
            documents |= {f"vocabulary.{at}.{key}": size for key, size in sizes.items()}
            documents[f"vocabulary.{at}.keeps_accents"] = True
        arrays |= {f"encoder.{key}": arrays[key] for key in arrays if key.startswith("vocabulary.")}
        if "vectors" in arrays:
            documents["vector_width"] = arrays["vectors"].shape[1]
            documents["vector_centre"] = arrays.get("vectors.centre")
        description["encoder"] |= documents
    if description["options"]["task"] == "regress":  # the distinct numbers were kept as classes
        arrays["labels"] = arrays.pop("classes")[arrays["labels"]]
    description["options"] |= dict.fromkeys(("time", "half_life", "curve", "costs", "positive"))
    description |= {"rows_changed": 0, "asked": _asked(description, arrays)}
    history = description["history"]
    history["held_out_distance"] = None
    topics = (text.partition(":")[0] for text in history["warnings"])
    history["warning_codes"] = [_CODES.get(topic, "near-baseline") for topic in topics]


def upgrade(description: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Change a file's description and its arrays in place."""
    for step in (_from_1, _from_2)[description["version"] - 1 :]:
        step(description, arrays)
