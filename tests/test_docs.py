"""Every example in the manual runs, and every link in it leads somewhere.

A page's `python` and `sh` blocks run in order, in one empty folder. `console` and `text` blocks
are only shown. A block below `<!-- needs: gpu -->` or `<!-- needs: embed -->` runs where it can.

An `output` block is an excerpt of what the example before it prints, with "…" for what is left
out. Its words must be the same, and its numbers nearly so. A `learned_output` block allows its
numbers more, since processors round differently, and so learn slightly different distances.
"""

import contextlib
import importlib.util
import io
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from commands import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- needs: (\w+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN, SHOWN = {"python", "sh"}, {"console", "text", "json"}
TOLERANCES = {"output": 0.005, "learned_output": 0.2}  # as shares of each number
NUMBER = re.compile(r"((?<![\w.])-?\d+(?:,\d{3}(?![\d.]))*(?:\.\d+)?)")
PLAIN_COMMAND = re.compile(r"(tonari|head) [^|&;<>(]*")
SERVER_PORT = "8708"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def has_gpu():
    try:
        import torch
    except ImportError:
        return False
    return torch.cuda.is_available()


IS_MET = {
    "": lambda: True,
    "gpu": has_gpu,
    "embed": lambda: importlib.util.find_spec("sentence_transformers"),
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def examples_of(page):
    """Each example that can run here: its kind, its code, and the blocks that show its output."""
    examples = []
    for need, kind, text in blocks_of(page):
        if kind in RUN:
            examples.append((need, kind, text, []))
        elif kind in TOLERANCES:
            examples[-1][-1].append((text, TOLERANCES[kind]))
    return [example for need, *example in examples if IS_MET[need]()]


def is_line_of(shown, printed, tolerance):
    parts = NUMBER.split(" ".join(shown.split()))
    words = (re.escape(part).replace("…", ".*?") for part in parts[::2])
    if not (match := re.fullmatch(NUMBER.pattern.join(words), " ".join(printed.split()))):
        return False
    found, expected = (
        [float(number.replace(",", "")) for number in numbers]
        for numbers in (match.groups(), parts[1::2])
    )
    return found == pytest.approx(expected, rel=tolerance)


def first_line_not_printed(excerpt, printed, tolerance):
    lines = iter(printed.splitlines())  # each search goes on from the last, so the order counts
    for shown in excerpt.splitlines():
        if shown not in ("", "…") and not any(is_line_of(shown, x, tolerance) for x in lines):
            return shown
    return None


def run_in_shell(code, request):
    """A server that the code leaves running ends with the test."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    shell = subprocess.Popen(["bash", "-ec", code], process_group=0, **output)

    def end_its_processes():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    request.addfinalizer(end_its_processes)
    printed, _ = shell.communicate(timeout=300)
    assert shell.returncode == 0, f"{code}\n{printed}"
    return printed


def run_plain_command(line):
    """Tonari runs in this process, since a new one takes seconds to import the same libraries."""
    words = shlex.split(os.path.expandvars(line))
    if words[0] != "tonari":
        return subprocess.check_output(words, encoding="utf-8")
    done = run(*words[1:])
    return done.stdout + done.stderr


def run_python(code, name, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, name, "exec"), namespace)
    return printed.getvalue()


@pytest.mark.slow
@each([page for page in PAGES if any(kind in RUN for _, kind, _ in blocks_of(page))])
def test_examples_run(page, request, tmp_path, monkeypatch):
    examples = examples_of(page)
    if not examples:
        pytest.skip("its examples need a GPU")
    if any("TONARI_DATA" in code for _, code, _ in examples):
        monkeypatch.setenv("TONARI_DATA", str(request.getfixturevalue("data_folder")))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TONARI_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    request.addfinalizer(lambda: plt.close("all"))

    namespace, port = {"__name__": "__main__"}, str(free_port())
    for number, (kind, text, excerpts) in enumerate(examples, 1):
        code = text.replace(SERVER_PORT, port)
        if kind == "python":
            printed = run_python(code, f"{page.name}, example {number}", namespace)
        elif all(map(PLAIN_COMMAND.fullmatch, lines := code.replace("\\\n", "").splitlines())):
            printed = "".join(map(run_plain_command, lines))
        else:
            printed = run_in_shell(code, request)
        for excerpt, tolerance in excerpts:
            assert first_line_not_printed(excerpt, printed, tolerance) is None, printed


@pytest.mark.parametrize(
    ("excerpt", "is_printed"),
    [
        ("RMSE 87,055 on 363 rows\n…\nr6,-3.62,0.5", True),
        ("RMSE 87,100 on …", True),
        ("r6,-3.62,…", True),
        ("RMSE 97,055 on …", False),
        ("MAE 87,055 on …", False),
        ("RMSE 87,055", False),
        ("r7,-3.62,…", False),
        ("r6,3.62,…", False),
        ("r6,…\nRMSE …", False),
    ],
)
def test_an_excerpt_must_have_the_words_numbers_and_order_of_the_output(excerpt, is_printed):
    printed = "RMSE   87,055 on 363 rows\nModel  k = 12\nr6,-3.6213,0.5\n"
    assert (first_line_not_printed(excerpt, printed, TOLERANCES["output"]) is None) == is_printed


@each([page for page in PAGES if page.name.startswith("guide-")])
def test_every_guide_shows_output(page):
    assert any(kind in TOLERANCES for _, kind, _ in blocks_of(page))


@each(PAGES)
def test_every_block_says_whether_it_runs(page):
    assert {kind for _, kind, _ in blocks_of(page)} <= {*RUN, *SHOWN, *TOLERANCES}


@each(PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in prose_of(readme)] == []


def test_the_map_of_the_code_names_only_what_exists():
    paths = re.findall(r"`(\w+/[\w/.]+)`", (ROOT / "docs/development.md").read_text("utf-8"))
    assert len(paths) > 30
    assert [
        p for p in paths if not any((top / p).exists() for top in (ROOT, ROOT / "src/tonari"))
    ] == []
