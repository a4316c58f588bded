"""One batch run, from checking what was asked to saying where the results are."""

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat

from rashomon_lab import datasets
from rashomon_lab._support import locations
from rashomon_lab._support.files import write_whole
from rashomon_lab.batch import plan, publishing, site
from rashomon_lab.batch.execute import execute
from rashomon_lab.batch.tidy import tidy, warnings
from rashomon_lab.study import Study, records, store
from rashomon_lab.study.parameters import start


def run(
    options: Mapping[str, Any],
    overrides: Mapping[str, Any],
    only: Sequence[str] = (),
    publish: bool = False,
) -> int:
    """Execute the notebooks and return the exit status. Wrong input raises before any starts.

    `options` are the parameters that every notebook has, and `overrides` any others.
    """
    out = Path(options["out"])
    if options["profile"] != "paper" and (options["retrain"] or publish):
        raise ValueError(f"--{'publish' if publish else 'retrain'} needs --profile paper.")
    check_out(out)
    if publish:
        publishing.check(options["datasets"], overrides)
    paths = plan.select(locations.NOTEBOOKS, only)
    parameters = plan.distribute(paths, options, overrides)
    study = start(dict(options))  # loads the data and tries the device
    left_out = "" if overrides.get("file") else _left_out(study)
    sources = {path: path.read_bytes() for path in paths}
    began = publishing.now(out)

    tables = [overrides["file"]] if overrides.get("file") else _labels(study, options["datasets"])
    print(f"Profile {study.profile}, on {', '.join(tables)}.")
    failed = [
        path.stem
        for number, path in enumerate(paths, 1)
        if not _run_notebook(f"[{number}/{len(paths)}]", path, parameters[path], out)
    ]
    _export_site(out)
    print(f"\nFigures and tables: {out / 'figures'}\nSite: {out / 'site' / 'index.html'}")
    if left_out:
        print(left_out)
    if failed:
        unpublished = " Nothing was published." if publish else ""
        print(f"Failed: {', '.join(failed)}. See above.{unpublished}", file=sys.stderr)
        return 1
    comparison = _comparison(out) if study.retrain else ""  # before publishing replaces one side
    if publish:
        print(publishing.publish(out, sources, began))
    if comparison:
        print(comparison)
    return 0


def check_out(out: Path) -> None:
    """Refuse a folder in which a run would overwrite committed files."""
    committed = {locations.NOTEBOOKS, locations.FIGURES}
    if (out / "run_all.sh").exists() or committed & {out, *out.parents}:
        raise ValueError(f"--out {out} would overwrite the repository's files. Choose another.")


def _run_notebook(position: str, path: Path, parameters: Mapping[str, Any], out: Path) -> bool:
    print(f"{position} {path.stem}", flush=True)
    began = time.monotonic()
    notebook, failure = execute(path, parameters)
    write_whole(out / "notebooks" / path.name, nbformat.writes(notebook).encode())
    print(warnings(notebook), end="", file=sys.stderr)
    if failure:
        print(f"{path.name} {failure}", file=sys.stderr)
    else:
        print(f"{'':{len(position)}} done in {time.monotonic() - began:.0f} s", flush=True)
    return failure is None


def _export_site(out: Path) -> None:
    """The site holds each notebook as it last ran into `out`, so `--only` removes no page."""
    paths = [out / "notebooks" / path.name for path in plan.select(locations.NOTEBOOKS)]
    ran = {}
    for path in filter(Path.exists, paths):
        executed = nbformat.read(path, 4)
        defaults = plan.declared(path)
        changes = {
            name: value
            for name, value in executed.metadata.get("papermill", {}).get("parameters", {}).items()
            if value != defaults.get(name) and name not in ("out", "data_dir", "jobs", "scheduler")
        }
        ran[path.name] = (tidy(executed, out), changes)
    site.write(out / "site", ran, out)


def _labels(study: Study, named: Sequence[str]) -> list[str]:
    return [
        study.dataset(name).label
        if name in named or datasets.at_hand(name, study.data_dir)
        else f"{datasets.label(name)} (records only)"
        for name in study.datasets
    ]


def _left_out(study: Study) -> str:
    names = [name for name in datasets.NAMES if name not in study.datasets]
    if not names:
        return ""
    return (
        f"Left out: {', '.join(map(datasets.label, names))}. To include them, pass --data-dir DIR "
        f"(see docs/data.md),\nor download them with --datasets {' '.join(datasets.NAMES)}"
    )


def _comparison(out: Path) -> str:
    table = records.compare(store(out) / "records", locations.RECORDS)
    if table.empty:
        return "\nNo recomputed record has a committed one with the same data and settings."
    write_whole(out / "comparison.csv", table.to_csv(index=False).encode())
    text = table.to_string(index=False, float_format="{:.4f}".format)
    return (
        "\nAnother CPU rounds differently, which can move a network's best epoch or threshold. One "
        "record may then differ as under a new seed, but the means should stay close.\n"
        f"Recomputed against committed values (also in {out / 'comparison.csv'}):\n{text}"
    )
