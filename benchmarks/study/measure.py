"""Adds a case to the study for each of a project's selected fixes."""

import csv
import re
import shutil
import tempfile
import time
from pathlib import Path

from common import FAULTLENS

from .checkouts import ensure_checkout, run_checked, run_shell
from .projects import PACKAGE_DIRECTORY, REGRESSIONS_DIRECTORY, Project
from .releases import ensure_release
from .search import find_fixes

STUDY_DIRECTORY = REGRESSIONS_DIRECTORY / "study"
# Every fix is kept, and then features until the project has this many faults.
TARGET_FAULT_COUNT = 12


def read_labels() -> dict[tuple[str, str], str]:
    with (PACKAGE_DIRECTORY / "labels.csv").open() as file:
        return {(row["project"], row["change"]): row["label"] for row in csv.DictReader(file)}


def parse_version(name: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", re.split(r"-\D", name)[0])]


def select_patches(project: Project) -> list[Path]:
    patches = sorted(find_fixes(project).glob("*.patch"))
    patches.sort(key=lambda patch: parse_version(patch.stem), reverse=True)
    labels = {patch: read_labels()[project.name, patch.stem] for patch in patches}
    fixes, features = (
        [patch for patch in patches if labels[patch] == kind] for kind in ("fix", "feature")
    )
    return fixes + features[: max(0, TARGET_FAULT_COUNT - len(fixes))]


def add_project_to_study(project: Project) -> None:
    directory = ensure_checkout(project)
    for patch in select_patches(project):
        if not (STUDY_DIRECTORY / project.name / patch.stem).exists():
            start = time.perf_counter()
            options = f"--fix '{patch}' --record-all --jobs 1"
            exit_code, output = run_shell(
                f"'{FAULTLENS}' study add '{STUDY_DIRECTORY}' {options}", directory, 3600
            )
            result = (
                output.splitlines()[-1] if exit_code else f"{time.perf_counter() - start:.0f} s"
            )
            print(f"{project.name}/{patch.stem}: {result}", flush=True)
    if project.earlier:
        add_earlier_matrix(project)


def add_earlier_matrix(project: Project) -> None:
    """Adds the kill matrix of release `project.earlier` to each fault fixed by that release.

    The matrix is made with the reference release's tests.
    """
    faults = (STUDY_DIRECTORY / project.name).glob("[0-9]*")
    faults = (
        fault for fault in faults if parse_version(fault.name) <= parse_version(project.earlier)
    )
    destinations = [fault / "earlier" / project.earlier for fault in faults]
    if all(destination.exists() for destination in destinations):
        return
    with tempfile.TemporaryDirectory() as work_directory:
        directory = shutil.copytree(
            ensure_checkout(project), Path(work_directory, project.name), symlinks=True
        )
        earlier_release = ensure_release(project, project.earlier)
        for path in project.list_source_files(earlier_release):
            shutil.copyfile(path, directory / path.relative_to(earlier_release))
        run_checked(f"'{FAULTLENS}' mutate --jobs 1 --out ../case", directory)
        for destination in destinations:
            shutil.copytree(Path(work_directory, "case"), destination, dirs_exist_ok=True)
