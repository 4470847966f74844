"""The public names, which every later release must keep, and the order of the layers."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tonari._utils.option_fields import flag
from tonari.cli import app

ROOT = Path(__file__).parents[1]
MANUAL = "\n".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
PUBLIC = {
    "tonari": """AutoClassifier AutoRegressor CondensedNearestNeighbors EditedNearestNeighbors
        Evaluation Index KNNImputer KNeighborsClassifier KNeighborsClassifierCV KNeighborsRegressor
        KNeighborsTransformer LearnedDistance LocalOutlierFactor Model NearestNeighbors
        RadiusNeighborsClassifier RadiusNeighborsRegressor RadiusNeighborsTransformer
        bayes_bounds decision_map error_curve evaluate find_duplicates find_matches find_outliers
        kneighbors_graph learning_curve load radius_neighbors_graph reject_curve train""",
    "tonari.dask": "KNeighborsClassifier",
    "tonari.datasets": "NAMES Problem noisy_digits problem two_gaussians",
    "tonari.images": "Denoise Deskew",
    "tonari.plot": """confusion_matrix decision_map error_chain error_curve learning_curve
        reject_curve voronoi""",
}
MADE_BY_TONARI = ("Evaluation", "Model")
DECIDING = """-k --weights --temperature --class-weight --ties --reject-distance --reject-confidence
    --reject-label --seed --algorithm --eps --jobs --device --tied-neighbors --coverage
    --embed --costs --positive"""
READING = """--format --encoding --separator --decimal --date-order --header --no-header --skip-rows
    --na-label --sheet --image-size"""
TRAINING = f"""{DECIDING} {READING}
    --label --drop --use --id --group --unknown-label --scale
    --pca --deskew --denoise --metric --scoring --reduce --reject-rate --distance --task --tag
    --text --weight --time --category --image-shape"""
CLEANING = f"""{READING}
    --id --drop --use --text --category --embed --jobs --device -o --output --keep --json"""
FLAGS = {
    "evaluate": f"""{TRAINING}
        --test --test-size --cv --compare --report --report-rows --suspects --model --json""",
    "train": f"{TRAINING} -o --output --update --remove --relabel --correct --retrain --json",
    "predict": f"""{DECIDING} {READING}
        -o --output --keep --proba --explain --where --same --top --neighbors --scheduler --json""",
    "info": "--json",
    "match": f"{CLEANING} -k --on --exact --pairs --threshold",
    "duplicates": f"{CLEANING} --on --exact --threshold",
    "outliers": f"{CLEANING} --reference",
    "serve": f"{DECIDING} --port --host --allow-explanations",
    "explore": f"{TRAINING} --port --no-browser --test",
}
# Each imports only from the lines before its own, so there can be no cycle.
LAYERS = """_utils
    _numba
    search
    voting datasets images
    data
    selection options
    encoding
    estimators
    statistics reduction
    targets plot
    model
    training dask
    cleaning
    audit
    evaluation
    report
    api
    explorer server
    cli __init__
    __main__"""


def is_documented(name):
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", MANUAL)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_are_pinned_and_documented(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == PUBLIC[name].split()
    for each in module.__all__:
        value = getattr(module, each)
        options = (
            inspect.signature(value).parameters
            if callable(value) and each not in MADE_BY_TONARI
            else []
        )
        options = (
            map(flag, set(options) - {"n_jobs", "random_state"})
            if each.startswith("Auto")
            else options
        )
        assert [word for word in (each, *options) if not is_documented(word)] == []


@pytest.mark.parametrize("name", FLAGS)
def test_flags_are_pinned_and_documented(name):
    parameters = typer.main.get_command(app).commands[name].params
    flags = {each for p in parameters for each in (*p.opts, *p.secondary_opts) if each[0] == "-"}
    assert flags == set(FLAGS[name].split())
    assert [each for each in flags if not is_documented(each)] == []


def test_importing_tonari_loads_no_heavy_library():
    program = (
        "import sys, tonari; print({'numba', 'numpy', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_no_layer_imports_from_one_above():
    levels = {part: at for at, line in enumerate(LAYERS.splitlines()) for part in line.split()}
    package, upward = ROOT / "src/tonari", []
    for path in package.rglob("*.py"):
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tonari"):
                parts = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                others = (part for part in parts if part in levels and part != own)
                upward += [(path.name, part) for part in others if levels[part] >= levels[own]]
    assert upward == []


def test_only_the_targets_ask_which_task_it_is():
    asking = re.compile(r"is_regression|[\"'](regress|classify)[\"']|(Class|Number)Target")
    found = {
        path.relative_to(ROOT / "src/tonari").as_posix()
        for path in (ROOT / "src/tonari").rglob("*")
        if path.suffix in (".py", ".html")
        and "targets" not in path.parts
        and "static" not in path.parts
        if asking.search(path.read_text("utf-8"))
    }
    assert found == {
        "options/definitions.py",
        "api/auto.py",
        "model/migrations.py",
    }  # they name one


def test_every_code_of_a_notice_or_a_warning_is_in_the_manual():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src/tonari").rglob("*.py"))
    codes = set(re.findall(r'(?:Notice|\.say)\(\s*"([a-z-]+)"', source))
    codes |= set(re.findall(r'remarks\.add\(\s*\w+,\s*"([a-z-]+)"', source))
    assert len(codes) > 30
    assert sorted(code for code in codes if f"`{code}`" not in MANUAL) == []
