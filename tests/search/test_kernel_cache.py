"""The disk cache of compiled kernels, and the private names of Numba that it rests on."""

import ast
import importlib
import importlib.util
import inspect
import re
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching

import tonari
from tonari._numba import features, internals, jit, sources

PACKAGE = Path(tonari.__file__).parent
MODULE = """
from tonari._numba.jit import kernel

@kernel
def doubled(value):
    return 2 * value
"""


@pytest.fixture
def run_afresh(tmp_path, monkeypatch):
    """Imports a kernel as a new process would. Gives its answer, and whether it was compiled."""
    (tmp_path / "doubling.py").write_text(MODULE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run(value):
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module, compiled = importlib.util.module_from_spec(spec), []
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        with jit.on_first_compile(lambda: compiled.append(True)):
            return module.doubled(value), bool(compiled)

    return run


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[:9], id="cut early"),
        pytest.param(lambda content: content[:-1], id="cut late"),
        pytest.param(lambda content: content[:900] + bytes(900) + content[1800:], id="zeroed"),
    ],
)
def test_a_damaged_cache_heals(damage, run_afresh, tmp_path):
    assert run_afresh(3) == (6, True)
    for path in (tmp_path / "cache").rglob("*.*"):
        path.write_bytes(damage(path.read_bytes()))
    assert run_afresh(3) == (6, True)
    assert run_afresh(3) == (6, False)


def test_each_signature_has_its_own_code(run_afresh, tmp_path):
    assert [run_afresh(3), run_afresh(0.25)] == [(6, True), (0.5, True)]
    assert [run_afresh(3), run_afresh(0.25)] == [(6, False), (0.5, False)]
    first, second = (tmp_path / "cache").rglob("*.nbc")
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0])
    first.write_bytes(contents[1])
    assert [run_afresh(3), run_afresh(0.25)] == [(6, True), (0.5, True)]


def _parsed_imports(path):
    """The files that one imports, found by Python's parser."""

    def file_of(name):
        stem = PACKAGE.parent.joinpath(*name.split("."))
        return next((p for p in (stem / "__init__.py", Path(f"{stem}.py")) if p.is_file()), None)

    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (file_of(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            yield from (
                file_of(f"{node.module}.{alias.name}") or file_of(node.module)
                for alias in node.names
            )


def test_the_stamp_follows_every_import():
    for path in PACKAGE.rglob("*.py"):
        assert set(sources._imported_files(path)) == set(_parsed_imports(path)) - {None}, path


def test_the_stamp_covers_callees_of_callees_and_nothing_unrelated():
    module = importlib.import_module("tonari.search.algorithms.naive")
    covered = {p.relative_to(PACKAGE).as_posix() for p in sources.source_files(module.__name__)}
    assert {"search/algorithms/naive.py", "search/collector.py", "_numba/host.py"} <= covered
    assert all(name.startswith(("search/", "_numba/", "_utils/")) for name in covered)
    assert not {"search/searcher.py", "search/algorithms/brute.py"} & covered


def test_numba_still_has_the_private_names_that_we_use():
    def function():
        pass

    advice = f"Numba {numba.__version__} lacks this name. Mend _numba/internals.py."
    cache = caching.FunctionCache(function)
    for name in ("_cache_path", "_cache_file", "_impl", "_index_key", "save_overload"):
        assert hasattr(cache, name), f"FunctionCache.{name}: {advice}"
    assert hasattr(cache._impl, "filename_base"), f"filename_base: {advice}"
    for call in ("_cache_file.load(key)", "_cache_file.save(key, data)", "_index_key(sig"):
        assert call in inspect.getsource(caching.Cache), f"{call}: {advice}"
    assert hasattr(numba.njit(function), "_cache"), f"Dispatcher._cache: {advice}"
    assert hasattr(internals.c_function(function, "void()"), "_cache"), f"CFunc: {advice}"
    assert hasattr(numba.core.cpu.CPUTargetOptions, "_nrt"), f"_nrt: {advice}"
    used = (re.findall(r"cgutils\.(\w+)", p.read_text("utf-8")) for p in PACKAGE.rglob("*.py"))
    for name in set().union(*used):
        assert hasattr(internals.cgutils, name), f"cgutils.{name}: {advice}"


def test_the_features_found_without_numba_are_those_that_it_compiles_for():
    """LLVM ends the process if a kernel names an instruction that Numba has turned off."""
    listed = internals.cpu_features().split(",")
    assert features.cpu_features() == {name[1:] for name in listed if name.startswith("+")}
    rule = re.search(r"def avx_default.*?ENABLE_AVX =", inspect.getsource(numba.config), re.DOTALL)
    assert set(re.findall(r"'([\w-]+)'", rule[0])) == features.DISTRUSTED


def test_only_one_file_reaches_into_numba():
    private = re.compile(r"numba\.core(?! import event$)", re.MULTILINE)
    files = [path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert files == ["internals.py"]
