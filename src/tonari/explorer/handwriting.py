"""Generates digits in the common ways of writing each. The scans lack some, as a straight 9."""

import functools
import itertools

import numpy as np
from scipy.interpolate import CubicSpline

from tonari._utils.arrays import Array
from tonari.explorer.drawn_digit import rendered

# For each digit, its styles, between semicolons. A style's strokes are between bars, and each is a
# smooth curve through some points. A point is an x and a y from 0 to 9, with y down.
STYLES = (
    "50 12 16 49 87 83 50",
    "50 59; 23 60|60 69; 22 50|50 59|19 99; 05 70|70 69; 04 60|60 69|29 89; 50 59",
    "12 40 82 55 19|19 99; 11 40 71 65 39 08 27 69 98; 11 40 71 45 09|09 48 99;"
    "22 40 62 46 09|09 48 99; 21 50 72 66 29 07 35 97; 31 60 82 67 29 07 36 98",
    "11 40 82 44|44 86 59 18; 10 80|80 44|44 86 59 18; 11 40 61 33|33 86 59 19;"
    "12 50 82 44|44 86 59 17; 10 50 72 24|24 64 87 59 18",
    "60 06|06 96|60 69; 10 15|15 95|70 79; 30 06|06 96|63 69; 20 14 45 85|72 69;11 04|04 94|70 69",
    "80 20|20 14|14 53 86 59 18; 90 40 22 55 77 49 18; 90 10|10 15|15 54 76 59 19;"
    "90 31|31 24|24 65 67 39 07; 90 41 33 66 39 07",
    "70 32 16 49 87 65 16; 50 14 17 49 87 65 27; 81 50 13 17 59 86 54 16;40 13 17 48 86 74 56 49",
    "00 90|90 39; 00 80|80 49|25 95; 02 00|00 90|90 55 49; 03 11 50 81|81 59; 01 80|80 59",
    "71 40 12 55 87 49 17 44 72; 40 22 44 72 40|44 17 49 87 44; 81 40 02 45 68 49 37 54 91;"
    "61 40 22 54 87 49 17 44 62; 70 30 12 45 58 39 27 54 92",
    "81 40 12 44 82|80 89; 81 50 12 44 81|81 49; 81 40 12 44 82|81 86 59 18;"
    "71 50 21 43 71|71 76 59 18; 81 50 21 43 81|81 65 19; 83 45 13 40 82 86 49 18;"
    "81 40 03 35 83|80 83 89; 61 50 32 43 62|61 59",
)
WOBBLE = 0.65  # of each point
MAX_LEAN = 0.1
SAMPLES = 16  # along a stroke


def _written(style: str, random: np.random.Generator) -> Array:
    shifts = random.normal(0, WOBBLE, (10, 10, 2))  # by place, so that strokes which meet still do
    strokes = []
    for stroke in style.split("|"):
        points = np.array([[int(x), int(y)] for x, y in map(tuple, stroke.split())])
        curve = CubicSpline(np.linspace(0, 1, len(points)), points + shifts[*points.T])
        strokes.append(curve(np.linspace(0, 1, SAMPLES)))
    return rendered(strokes, random.uniform(-MAX_LEAN, MAX_LEAN))


@functools.cache
def generated(each: int) -> Array:
    """So many images of each digit: (10, each, 8, 8), from 0 to 1."""
    random = np.random.default_rng(0)
    turns = (itertools.islice(itertools.cycle(styles.split(";")), each) for styles in STYLES)
    return np.array([[_written(style, random) for style in turn] for turn in turns])
