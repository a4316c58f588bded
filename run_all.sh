#!/usr/bin/env bash
# Set up if needed, then run the notebooks, the tests, JupyterLab or the benchmarks.
# Written for bash 3.2, which macOS ships. Each branch ends in exec, so that a signal sent to this
# script reaches the program that does the work.
set -eo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P)

usage() {
    cat <<'END'
usage: ./run_all.sh [OPTION]...  run the notebooks; the quick profile writes to runs/quick
       ./run_all.sh test [...]   run the linter, the type checker and pytest
       ./run_all.sh lab [...]    open JupyterLab
       ./run_all.sh bench [...]  run the benchmarks
       ./run_all.sh check        fit one model of each family and name what is missing

Options: --profile quick|paper, --retrain, --publish, --only NOTEBOOK..., --datasets NAME...,
--data-dir DIR, --out DIR, --jobs N, --device DEVICE, --scheduler ADDRESS, -p NAME VALUE.
docs/running.md explains them. The first run creates .venv; set PYTHON to choose its interpreter.
END
}

find_python() {
    if [ -n "$PYTHON" ]; then
        set -- "$PYTHON"
    else
        set -- "$root/.venv/bin/python" python3 python3.13 python3.12 python3.11 python3.14 python
    fi
    local candidate version found=""
    for candidate in "$@"; do
        version=$("$candidate" --version 2>&1) || continue
        case "$version" in
            "Python 3.1"[1-4].*) echo "$candidate"; return ;;
            *) found=${found:-"$candidate is $version"} ;;
        esac
    done
    echo "run_all.sh: Python 3.11 to 3.14 is needed, but ${found:-${PYTHON:-python3} was not found}." >&2
    echo "Set PYTHON to a supported interpreter, or use environment.yml (docs/install.md)." >&2
    return 2
}

case "$1" in
    -h | --help | help) usage; exit ;;
    test | lab | bench | check) command=$1; shift ;;
    "" | -*) command=run ;;
    *) echo "run_all.sh: there is no command '$1'. Choose from test, lab, bench, check." >&2; exit 2 ;;
esac

# A conda environment that was made from environment.yml has this package in it.
if [ -n "$CONDA_PREFIX" ] && "$CONDA_PREFIX/bin/python" -I -c 'import rashomon_lab' 2>/dev/null; then
    prefix=$CONDA_PREFIX
    export PYTHONPATH="$root/lib${PYTHONPATH:+:$PYTHONPATH}"
else
    prefix=$root/.venv
    base=$(find_python)
    "$base" "$root/tools/install.py"
fi
python=$prefix/bin/python
export PATH="$prefix/bin:$PATH"

case "$command" in
    run | check)
        export RASHOMON_LAB_RUNS="$root/runs"
        exec "$python" -P -m rashomon_lab "$command" "$@"
        ;;
    test)
        cd "$root"
        ruff check .
        ruff format --check .
        lint-imports --no-cache --no-logo
        "$python" -m mypy
        exec "$python" -m pytest "$@"
        ;;
    lab)
        # This environment's "python3" kernel comes before any that the user has installed.
        export JUPYTER_PATH="$prefix/share/jupyter${JUPYTER_PATH:+:$JUPYTER_PATH}"
        cd "$root"
        exec "$python" -m jupyterlab --LabApp.default_url=/lab/tree/notebooks/00_start_here.ipynb "$@"
        ;;
    bench)
        exec "$python" "$root/tests/benchmarks/run.py" "$@"
        ;;
esac
