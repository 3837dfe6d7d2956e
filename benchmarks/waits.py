"""How long each command and each view takes: `benchmarks/run waits [commands] [views]`.

The commands that run a program's tests are in each language's benchmark.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import browser
from common import FAULTLENS, REPOSITORY_ROOT, print_header, print_row, run_timed

from app import ensure_large_case

EXAMPLES = REPOSITORY_ROOT / "public/examples"
CASE_COMMANDS = [
    "rank",
    "rank --level line",
    "why",
    "sample",
    "export --out out.zip",
    "import --out out",
    "report --out out.html",
    "train",
]
STUDY_COMMANDS = [
    "evaluate",
    "evaluate --technique combined --level line",
    "evaluate --table ablations --level line",
    "sample",
    "learn --out out",
    "export --out out.zip",
    "report --out out.html",
]
# Returns the seconds from the last click until the worker was last busy, once it has been idle for
# 700 ms.
WAIT_UNTIL_IDLE_SCRIPT = """async () => {
    const start = window.lastClickTime;
    let lastBusyTime = performance.now();
    while (performance.now() - lastBusyTime < 700) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        if (document.querySelector('.activity[data-busy]')) lastBusyTime = performance.now();
    }
    return (lastBusyTime - start) / 1000;
}"""


def list_inputs() -> list[tuple[str, list[str], list[Path]]]:
    return [
        ("Case", CASE_COMMANDS, [EXAMPLES / "calendar", ensure_large_case()]),
        ("Study", STUDY_COMMANDS, [EXAMPLES / "abacus", EXAMPLES / "real-regressions"]),
    ]


def measure_command(command: str, directory: Path) -> float:
    name, *options = command.split()
    with tempfile.TemporaryDirectory() as work_directory:
        copy = shutil.copytree(directory, Path(work_directory, directory.name))
        return run_timed([FAULTLENS, name, copy, *options], Path(work_directory)).seconds


def measure_views(directory: Path) -> dict[str, float]:
    """Seconds for each view, by tab name. The first view's time includes opening the files."""
    with browser.open_app() as page:
        for event in ("click", "change"):
            page.evaluate(
                f"addEventListener('{event}', () => lastClickTime = performance.now(), true)"
            )
        page.set_input_files(".masthead input[webkitdirectory]", directory)
        page.wait_for_selector(".tabs a:nth-of-type(3)")
        seconds = {}
        for index, tab in enumerate(page.locator(".tabs a").all()):
            if index:
                tab.click()
            seconds[tab.inner_text()] = float(page.evaluate(WAIT_UNTIL_IDLE_SCRIPT))
        return seconds


def main(*parts: str) -> None:
    for kind, commands, directories in list_inputs():
        print_header(kind, "Small, s", "Large, s")
        for command in commands if "commands" in parts else []:
            print_row(
                f"`{command}`", *(measure_command(command, directory) for directory in directories)
            )
        if "views" in parts:
            small_seconds, large_seconds = map(measure_views, directories)
            for view, seconds in small_seconds.items():
                print_row(view, seconds, large_seconds.get(view, ""))


if __name__ == "__main__":
    main(*(sys.argv[1:] or ["commands", "views"]))
