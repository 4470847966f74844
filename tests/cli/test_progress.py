"""What a terminal shows while a command works."""

import io
import itertools
import re

import pytest
from commands import run
from rich.console import Console
from samples import loans

from tonari._utils import progress
from tonari.cli import terminal
from tonari.cli.progress_line import ProgressLine


@pytest.fixture
def screen(monkeypatch):
    file = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    console = Console(file=file, force_terminal=True, no_color=True, width=120)
    monkeypatch.setattr(terminal, "Console", lambda **_: console)
    return console


def titles_on(screen):
    text = re.sub(r"\x1b\[[?\d;]*[a-zA-Z]", "", screen.file.getvalue())
    found = re.findall(r"[-\\|/] ([A-Z][\w:, ]*?\w)(?: {2,}| [━╸-])", text)
    return [title for title, _ in itertools.groupby(found)]


@pytest.mark.parametrize(
    ("command", "stages"),
    [
        ("train -o model", "Learning a distance; Tuning the learned distance; Saving the model"),
        (
            "evaluate --cv 2 --distance plain --reduce edit --suspects a.csv",
            "Reducing the rows; Fold 1 of 2: tuning the plain distance; Fold 2 of 2: predicting; "
            "Suspects: looking for wrong labels",
        ),
    ],
    ids=["train", "evaluate"],
)
def test_each_stage_is_named_once_from_before_the_file_is_read(
    screen, tmp_path, monkeypatch, command, stages
):
    monkeypatch.chdir(tmp_path)
    loans(80).to_csv("rows.csv", index=False)
    run(*command.split(), "rows.csv")
    titles, stages = titles_on(screen), stages.split("; ")
    assert titles[:2] == ["Starting", "Reading the data"]
    assert [title for title in titles if title in stages] == stages
    assert len(set(titles)) == len(titles)
    assert [title for title in titles if ", pass" in title or title == progress.SEARCHING] == []


def test_a_count_that_starts_again_gets_another_title(screen):
    line = ProgressLine("Starting", screen)
    with progress.watching(line.report):
        for _ in range(2):
            progress.reporter(1, progress.EMBEDDING)(1)
            progress.reporter(5)(5)
    line.close()
    assert titles_on(screen) == ["Starting", "Embedding", "Embedding, pass 2"]


def test_a_late_report_does_not_bring_the_line_back(screen):
    line = ProgressLine("Starting", screen)
    line.close()
    line.report(1, 5, progress.LEARNING)
    assert titles_on(screen) == ["Starting"]
