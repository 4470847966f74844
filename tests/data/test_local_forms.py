"""Money, percentages, units, dates and times as the world writes them."""

import datetime
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date, format_datetime, format_time
from babel.numbers import format_currency, get_territory_currencies
from samples import text_of

from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.data.typography import plain_text

LOCALES = """en_US en_IN en_ZA de_DE de_AT de_CH fr_FR fr_CA es_ES es_PE pt_BR it_IT nl_NL sv_SE
    da_DK fi_FI pl_PL cs_CZ hr_HR hu_HU ro_RO el_GR tr_TR ru_RU uk_UA lt_LT lv_LV ca_ES he_IL ar_EG
    ar_JO hi_IN bn_BD th_TH vi_VN id_ID ms_MY ja_JP ko_KR zh_CN zh_TW
    nb_NO""".split()  # noqa: SIM905


@pytest.fixture
def column(write):
    def column(cells, **request):
        rows = [["x", "y"], *([cell, "ab"[at % 2]] for at, cell in enumerate(cells))]
        return read(write(text_of(rows, "\t"), "column.tsv"), Request(**request))

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" $1,302.52 ", " $(1,605.29)", " $-   ", "($2.00)"], [1302.52, -1605.29, 0, -2]),
        (["$   1,302.52", "$ (5.10)", "$    -", "-$3", "$-4"], [1302.52, -5.1, 0, -3, -4]),
        (["1.302,52 €", "(5,10) €", "-   €", "-   7,50 €", "12,- €"], [1302.52, -5.1, 0, -7.5, 12]),
        ([" 1,302.52 ", " (5.10)", " -   "], [1302.52, -5.1, 0]),
        (["17,84,500.00", "5,34,03,170", "950", "12,500"], [1_784_500, 53_403_170, 950, 12_500]),
        (["Rs. 17,84,500", "Rs. 950", "Rs. -"], [1_784_500, 950, 0]),
        (["R$ 1.234,56", "-R$ 0,50", "R$ -"], [1234.56, -0.5, 0]),
        (["CHF 1'200.50", "CHF 12.–", "CHF-3.10"], [1200.5, 12, -3.1]),
        (["1,234,000円", "▲500円", "0円"], [1_234_000, -500, 0]),
        (["1 200,50 руб.", "3,10 руб."], [1200.5, 3.1]),  # noqa: RUF001
        (["45%", "45.3 %", "(0.7%)", "0", "%12"], [0.45, 0.453, -0.007, 0, 0.12]),
        (["1 year", "2 years", "3 yrs"], [1, 2, 3]),
        (["03.00.00", "13.45.10", "10.10.00"], [10_800, 49_510, 36_600]),
        (["2:30 PM", "12:05 a.m.", "14h30", "14.30 Uhr"], [52_200, 300, 52_200, 52_200]),
        (["7AM", "2 PM", "10PM"], [25_200, 50_400, 79_200]),
        (["午後2時30分", "오전 9:00", "14時30分15秒"], [52_200, 32_400, 52_215]),
    ],
)
def test_amounts_and_times(column, cells, expected):
    found = column(cells)
    assert found.features.to_dict("list") == {"x": expected}
    for cell, value in zip(cells, expected, strict=True):
        alone = read({"x": cell}, Request(is_labelled=False, like=found.layout))
        assert alone.features["x"].tolist() == [value]


@pytest.mark.parametrize(
    "cells",
    [
        ["E11.65", "E10.90", "E11.21"],
        ["Day 1", "Day 12", "Day 100"],
        ["Lot 1,200", "Lot 5,000", "Lot 7,100"],
        ["1.2.10", "1.10.3", "2.0.1"],
        ["-ve", "+ve", "-ve"],
        ["12 Main St 1234", "3 High St 2010", "7 Low St 1999"],
        ["18 to 24", "25 to 34", "10 bis 20"],
        ["1st", "2nd", "3rd", "4th"],
        ["2", "3", "4", "5more"] * 3,
    ],
)
def test_codes_and_names_stay_text(column, cells):
    assert column(cells).features.to_dict("list") == {"x": cells}


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("style", ["standard", "accounting"])
def test_each_country_s_money(column, locale, style):
    rng, currency = random.Random(locale), get_territory_currencies(locale[-2:])[0]
    amounts = [round(rng.gauss(0, 10 ** rng.randrange(1, 8)), 2) for _ in range(30)]
    options = {"locale": locale, "format_type": style, "currency_digits": False}
    cells = [format_currency(amount, currency, **options) for amount in amounts]
    assert column(cells).features.to_dict("list") == {"x": amounts}


def moments(seed):
    rng, start = random.Random(seed), datetime.datetime(1995, 1, 1)
    return [start + datetime.timedelta(seconds=rng.randrange(10**9)) for _ in range(60)]


@pytest.mark.parametrize("locale", LOCALES)
def test_each_country_s_dates_and_times(column, locale):
    times = moments(locale)
    for style in ("full", "long", "medium"):
        cells = [format_date(time, style, locale) for time in times]
        assert column(cells).features["x"].dt.date.tolist() == [time.date() for time in times]
    cells = [format_datetime(time, "medium", locale=locale) for time in times]
    assert column(cells).features["x"].tolist() == times
    cells = [format_time(time, "medium", locale=locale) for time in times]
    seconds = [time.hour * 3600 + time.minute * 60 + time.second for time in times]
    assert column(cells).features["x"].tolist() == seconds


@pytest.mark.parametrize(
    "form",
    [
        "%Y%m%dT%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M%S",
        "%d%b%Y:%H:%M:%S",
        "%Y-%m-%d %H.%M.%S",
        "%Y-%m-%d-%H.%M.%S.000000",
        "%d.%m.%Y %H.%M.%S",
        "%d/%m/%Y %H.%M.%S",
        "%d-%b-%y %I.%M.%S %p",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H時%M分%S秒",
    ],
)
def test_times_as_programs_write_them(column, form):
    times = moments(form) * 5
    assert column([time.strftime(form) for time in times]).features["x"].tolist() == times


@pytest.mark.parametrize(
    "cell",
    ["1er aout 2023", "01-août-23", "le 1 AOÛT 2023", "令和5年8月1日", "1 ส.ค. 2566", "1. 8. 2023"],
)
def test_dates_as_people_write_them(column, cell):
    assert column([cell] * 2).features["x"].tolist() == [pd.Timestamp(2023, 8, 1)] * 2


def test_any_jumble_of_numerals_is_read_or_refused_with_a_message():
    rng = random.Random(0)
    pieces = [*"0 1 12 31 2023 500 . , : - / ( ) $ % T h 年 月 août CHF PM kg ٣ ² e".split(), " "]  # noqa: SIM905
    layouts = [read({"x": [cell], "y": ["a"]}).layout for cell in ("5 kg", "5%", "2023-01-13")]
    for _ in range(100):
        cells = ["".join(rng.choices(pieces, k=rng.randrange(1, 8))) for _ in range(3)]
        try:
            found = read({"x": cells, "y": ["a"] * 3}, Request(like=rng.choice([None, *layouts])))
        except ValueError as error:
            assert str(error).startswith("Column 'x' of the input, row ")  # noqa: PT017
        else:
            assert len(found) == 3


def test_a_month_cut_short_follows_the_language_of_the_others(column):
    found = column(["1. Mrz 2023", "1. Mai 2023", "1. Okt 2023", "1. Dez 2023"])
    assert found.features["x"].dt.month.tolist() == [3, 5, 10, 12]


def test_a_name_that_is_another_month_elsewhere_is_never_guessed(column):
    with pytest.raises(ValueError, match=r"line 2, has '5 listopada 2023'.*as a number"):
        column(["5 listopada 2023", "6 listopada 2023"])
    for other, month in (("5 maja 2023", 11), ("5. svibnja 2023", 10)):
        like = column([other, "5 listopada 2023"]).layout
        found = read({"x": "5 listopada 2023"}, Request(is_labelled=False, like=like))
        assert found.features["x"].dt.month.tolist() == [month]


def test_only_a_column_of_times_takes_dotted_ones_later(column):
    for trained, expected in ((["9:30", "14:00"], 43_520), (["9.5", "14"], np.nan)):
        found = column(["12.05.20"], like=column(trained).layout)
        np.testing.assert_array_equal(found.features["x"], [expected])


def test_dotted_cells_that_can_all_be_dates_are(column):
    assert column(["03.04.05", "10.11.12"]).features["x"][0] == pd.Timestamp(2005, 4, 3)


SIZES = ["250 ml", "180 g", "1.5 L", "", "330ml", "90 grams", "2 l", "75 g", "12 fl oz", "40 g"]
SIZES += ["500 ml", "5 g", "60 ml", "7 g"]


def test_mixed_units_keep_the_number_and_the_unit(column):
    found = column(SIZES)
    np.testing.assert_array_equal(found.features["x"][:6], [250, 180, 1.5, np.nan, 330, 90])
    assert found.features["x (unit)"][:7].tolist() == ["mL", "g", "L", None, "mL", "g", "L"]
    later = Request(is_labelled=False, like=found.layout)
    pd.testing.assert_frame_equal(column(SIZES, like=found.layout).features, found.features)
    pd.testing.assert_frame_equal(read(found.features, later).features, found.features)
    for cell, row in (("3 Grams", [3, "g"]), (3, [3, None]), ("3 kg", [3, "kg"])):
        assert read({"x": cell}, later).features.to_numpy().tolist() == [row]


def test_spellings_that_differ_in_punctuation_are_one_category_and_one_class():
    towns = ["Val-d\u2019Oise", "Val-d'Oise", "Val–d'Oise", "Val-d'Oise", "côte", "cote"]
    found = read(pd.DataFrame({"x": towns, "y": towns}))
    expected = ["Val-d'Oise"] * 4 + ["côte", "cote"]
    assert (found.features["x"].tolist(), found.labels.tolist()) == (expected, expected)


def test_only_marks_that_people_leave_out_are_dropped():
    assert plain_text("Écran Łódź cœur Ελλάδα ёж Việt") == "Ecran Lodz coeur Ελλαδα еж Viet"
    assert plain_text("мой がっこう हिन्दी ไม้ 한국") == "мой がっこう हिन्दी ไม้ 한국"


def test_an_ordinary_table_loads_no_locales(write):
    rows = [
        [f"{at} High St {1990 + at}", f"Lot {at}", f"{at} kg", "$1,200.50", "NA"]
        for at in range(1, 99)
    ]
    path = write(text_of([list("abcde"), *rows], "\t"))
    program = "import sys; from tonari.data.reading import read; read(sys.argv[1]); "
    command = [sys.executable, "-c", program + "print('babel' in sys.modules)", path]
    assert subprocess.check_output(command, text=True) == "False\n"
