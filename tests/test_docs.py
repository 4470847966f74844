"""Every example in the manual runs, and every link in it leads somewhere.

A page's `python` and `sh` blocks run in order, in one empty folder. `console` and `text` blocks
are only shown. A block below `<!-- needs: gpu -->` or `<!-- needs: embed -->` runs where it can.
"""

import contextlib
import importlib.util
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
PLAIN_COMMAND = re.compile(r"tonari [^|&;<>(]*")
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


def run_in_shell(code, request):
    """A server that the code leaves running ends with the test."""
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    shell = subprocess.Popen(["bash", "-ec", code], process_group=0, **output)

    def end_its_processes():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    request.addfinalizer(end_its_processes)
    _, errors = shell.communicate(timeout=300)
    assert shell.returncode == 0, f"{code}\n{errors}"


@pytest.mark.slow
@each([page for page in PAGES if any(kind in RUN for _, kind, _ in blocks_of(page))])
def test_examples_run(page, request, tmp_path, monkeypatch):
    port = str(free_port())
    examples = [
        (kind, code.replace(SERVER_PORT, port))
        for need, kind, code in blocks_of(page)
        if kind in RUN and IS_MET[need]()
    ]
    if not examples:
        pytest.skip("its examples need a GPU")
    if any("TONARI_DATA" in code for _, code in examples):
        monkeypatch.setenv("TONARI_DATA", str(request.getfixturevalue("data_folder")))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TONARI_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    request.addfinalizer(lambda: plt.close("all"))

    namespace = {"__name__": "__main__"}
    for number, (kind, code) in enumerate(examples, 1):
        if kind == "python":
            exec(compile(code, f"{page.name}, example {number}", "exec"), namespace)
        elif all(map(PLAIN_COMMAND.fullmatch, lines := code.replace("\\\n", "").splitlines())):
            for line in lines:  # a new process would take seconds to import the same libraries
                run(*shlex.split(os.path.expandvars(line))[1:])
        else:
            run_in_shell(code, request)


@each(PAGES)
def test_every_block_says_whether_it_runs(page):
    assert {kind for _, kind, _ in blocks_of(page)} <= RUN | SHOWN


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
