"""Made-up tables and files."""

import io
import struct

import numpy as np
import pandas as pd
from PIL import Image


def loans(rows=240, seed=0):
    """Numbers on very different scales, a category, a date, gaps, an ID, and the label last."""
    rng = np.random.default_rng(seed)
    is_bad = rng.random(rows) < 0.35
    frame = pd.DataFrame(
        {
            "customer": [f"C{seed}-{number:04}" for number in range(rows)],
            "income": np.round(rng.normal(50_000 - 9000 * is_bad, 8000), 2),
            "debt": np.round(rng.normal(0.3 + 0.15 * is_bad, 0.1), 4),
            "home": np.where(rng.random(rows) < 0.25 + 0.4 * is_bad, "rents", "owns"),
            "opened": np.datetime64("2020-01-01") + rng.integers(900, size=rows),
            "outcome": np.where(is_bad, "bad", "good"),
        }
    )
    frame.loc[rng.random(rows) < 0.05, "debt"] = np.nan
    return frame


def blobs(rows=120, columns=4, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centres = 2 * np.random.default_rng(99).standard_normal((classes, columns))
    return centres[y] + rng.standard_normal((rows, columns)), y


def patients(count=40, visits=8):
    """A patient's rows are nearly alike, and say nothing of any other patient's label."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(count), visits)
    values = rng.standard_normal((count, 5))[patient] + 0.01 * rng.random((len(patient), 5))
    return pd.DataFrame(values).assign(patient=patient, ill=patient % 2 == 0)


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def idx_bytes(array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    return header + array.astype("u1").tobytes()


def image_bytes(pixels, mode=None, kind="PNG", **options):
    file, picture = io.BytesIO(), Image.fromarray(pixels)
    (picture.convert(mode) if mode else picture).save(file, kind, **options)
    return file.getvalue()


def two_of_many(rows=600, columns=20, seed=0):
    """Columns x0 and x1 tell the label, y, by their signs together. The others are noise."""
    X = np.random.default_rng(seed).standard_normal((rows, columns))
    frame = pd.DataFrame(X, columns=[f"x{at}" for at in range(columns)])
    return frame.assign(y=np.where(X[:, 0] * X[:, 1] > 0, "same", "differ"))


def ledger(rows=300, seed=0):
    """44 columns as a spreadsheet spells them. The last tells which of 30 regions a row is in."""
    rng = np.random.default_rng(seed)
    region = np.arange(rows) % 30
    columns = {
        "key": [f"K-{row:03}" for row in range(rows)],
        "turnover": [f"{value:.2f}" for value in rng.uniform(1e6, 3e6, rows)],
        "postcode": rng.choice(["02134", "00501", "10001"], rows),
        "rate": [f"{value}%" for value in rng.integers(5, 30, rows)],
        **{f"noise{at}": [f"{value:.2f}" for value in rng.random(rows)] for at in range(40)},
        "decider": [f"{value:.1f}" for value in rng.normal(10 * region, 2)],
        "region": [f"地域{number}" for number in region],
    }
    return pd.DataFrame(columns)


def passengers(rows=4000, seed=0):
    """Four distinct rows. Of women 75% are saved, and of men 15%."""
    rng = np.random.default_rng(seed)
    deck, sex = rng.choice(["A", "B"], rows), rng.choice(["f", "m"], rows)
    is_saved = rng.random(rows) < np.where(sex == "f", 0.75, 0.15)
    return pd.DataFrame({"deck": deck, "sex": sex, "y": np.where(is_saved, "saved", "lost")})


def houses(rows=600, seed=0):
    """A price that follows two columns of eight, with noise that grows with the area."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 5)), columns=[f"noise{at}" for at in range(5)])
    area, town = rng.uniform(30, 200, rows), rng.choice(["Kyoto", "Nara", "Uji"], rows)
    price = area * (2 + (town == "Kyoto")) * rng.normal(1, 0.08, rows)
    return frame.assign(area=area, town=town, rooms=rng.integers(1, 6, rows), price=price)


TOPICS = {
    "weather": "rain snow forecast sunny umbrella cloudy windy degrees",
    "music": "song album playlist volume jazz guitar singer radio",
    "money": "balance transfer account invoice refund payment salary savings",
}
FILLERS = "please can you tell me about my the today now what is for and a"


def messages(rows=150, seed=0):
    """Two words of a topic, among words that say nothing."""
    rng = np.random.default_rng(seed)
    intents = np.resize(list(TOPICS), rows)
    parts = ([*rng.choice(TOPICS[i].split(), 2), *rng.choice(FILLERS.split(), 4)] for i in intents)
    return pd.DataFrame({"text": [" ".join(rng.permutation(p)) for p in parts], "intent": intents})
