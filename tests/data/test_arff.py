import pandas as pd
import pytest

from tonari.data.reading import read

HEADER = """@relation trees
@attribute width numeric % in cm
@attribute soil {clay, 'wet sand', '50%'}
@attribute kind {oak, elm}
@data
"""
ROWS = [[1.5, "clay", "oak"], [2.5, "wet sand", "elm"], [0, "50%", "oak"]]
SAVED = {
    "tabs": "1.5\tclay\toak\n2.5\t'wet sand'\telm\n0\t'50%'\toak\n",
    "spaces": "1.5 clay  oak\n 2.5 , \"wet sand\" elm\n0 '50%' oak \n",
    "comments": "1.5,clay,oak % it's, here\n% whole\n2.5,'wet sand',elm%tight\n0,'50%',oak\t%\n",
    "weights": "1.5,clay,oak,{1}\n2.5,'wet sand',elm, {0.5} % light\n0,'50%',oak {2}\n",
    "sparse": "{0 1.5}, {3}\n{0 2.5,1 'wet sand',\t2 elm} % note\n{1 '50%'}\n",
    "cut": "1.5,clay,oak\n2.5,'wet sand',elm\n0,'50%',oak\n3.5,clay",
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_of_a_row(write, name):
    found = read(write(HEADER + SAVED[name], "a.arff"))
    assert found.features.assign(kind=found.labels).to_numpy().tolist() == ROWS
    notices = " ".join(found.notices)
    weights = {"weights": ["1", "0.5", "2"], "sparse": ["3", "1", "1"]}.get(name)
    assert (found.weights is not None and list(found.weights)) == (weights or False)
    assert ("cut short" in notices) == (name == "cut")


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ('"yyyy-dd-MM"', "2020-01-02", "2020-02-01"),
        ("dd/MM/yyyy", "01/02/2020", "2020-02-01"),
        ("'yyyyMMdd'", "20200201", "2020-02-01"),
        ('"MM-dd-yy hh:mm a"', "'02-01-20 03:04 PM'", "2020-02-01 15:04"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSS\"", "2020-02-01T03:04:05.250", "2020-02-01 03:04:05.25"),
        ('"EEE, d MMM yyyy HH:mm Z"', "'Sat, 1 Feb 2020 03:04 +0100'", "2020-02-01 02:04"),
        ("", "2020-02-01T03:04:05", "2020-02-01 03:04:05"),
    ],
)
def test_dates_follow_their_declared_pattern(write, pattern, cell, expected):
    header = f"@relation r\n@attribute day date {pattern}\n@attribute y {{a}}\n@data\n"
    days = read(write(f"{header}{cell},a\n?,a\n", "a.arff")).features["day"]
    assert days.tolist() == [pd.Timestamp(expected), pd.NaT]


def test_a_declared_value_is_never_missing(write):
    header = "@relation r\n@attribute x {NA, null, EU}\n@attribute y {NA, a}\n@data\n"
    found = read(write(header + "NA,NA\nnull,a\n?,?\n", "a.arff"))
    assert found.features["x"].tolist() == ["NA", "null", None]
    assert found.labels.tolist() == ["NA", "a", None]
