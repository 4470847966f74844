# Sourced by each script here. It moves to the repository's root, and installs uv into .venv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

unset PYTHONDONTWRITEBYTECODE PYTHONPATH
TONARI_DATA=$(realpath -e "${TONARI_DATA:-../shared/data}")
export OPENBLAS_NUM_THREADS=1 TONARI_DATA
make -s .venv/bin/uv
uv=$PWD/.venv/bin/uv

# Makes an empty environment in the folder $1, and installs the other arguments into it.
new_environment() {
    "$uv" venv -q --clear --python .venv/bin/python "$1"
    "$uv" pip install -q --python "$1/bin/python" "${@:2}"
}
