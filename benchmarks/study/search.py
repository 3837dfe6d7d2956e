"""Finds the changes that make some of a project's tests fail when reverted."""

import difflib
import shutil
from dataclasses import replace
from pathlib import Path

from .changes import Change, iter_changes
from .checkouts import ensure_checkout, find_failing_tests
from .projects import Project

# A change that breaks more tests is nearly always part of a larger change.
MAX_FAILING_TESTS = 10
# A change with more hunks is a rewrite.
MAX_HUNKS = 4


def render_fix_patch(change: Change) -> bytes:
    file = change.unit.file.encode()
    faulty_lines = change.render_reverted_source().splitlines(keepends=True)
    lines = difflib.diff_bytes(
        difflib.unified_diff, faulty_lines, change.unit.text, b"a/" + file, b"b/" + file
    )
    no_newline_marker = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + no_newline_marker for line in lines)


def find_fixes(project: Project) -> Path:
    """Returns a directory with a patch for each fix. The search runs once, and is cached."""
    fixes_directory = project.cache_directory / "fixes"
    partial_directory = project.cache_directory / "partial-fixes"
    if fixes_directory.exists():
        return fixes_directory
    shutil.rmtree(partial_directory, ignore_errors=True)
    directory = shutil.copytree(ensure_checkout(project), partial_directory / "copy", symlinks=True)
    failing_before = find_failing_tests(project, directory)
    if failing_before is None:
        raise SystemExit(f"{project.name} does not build")

    def find_newly_failing(change: Change) -> set[str]:
        file = directory / change.unit.file
        file.write_bytes(change.render_reverted_source())
        failing_after = find_failing_tests(project, directory)
        file.write_bytes(b"".join(change.unit.text))
        return (failing_after or set()) - failing_before

    tried_count = kept_count = 0
    for change in iter_changes(project):
        if len(change.hunks) > MAX_HUNKS:
            continue
        tried_count += 1
        failing = find_newly_failing(change)
        if 0 < len(failing) <= MAX_FAILING_TESTS:
            # A hunk that the failure does not need would count as faulty lines.
            for hunk in change.hunks:
                reduced_change = replace(
                    change, hunks=[other for other in change.hunks if other is not hunk]
                )
                if reduced_change.hunks and find_newly_failing(reduced_change) == failing:
                    change = reduced_change
            kept_count += 1
            (partial_directory / f"{change.name}.patch").write_bytes(render_fix_patch(change))
            (partial_directory / f"{change.name}.failing").write_text("\n".join(sorted(failing)))
    print(
        f"{project.name}: {kept_count} of {tried_count} reverted changes are kept; "
        f"{len(failing_before)} tests already fail"
    )
    shutil.rmtree(directory)
    return partial_directory.rename(fixes_directory)
