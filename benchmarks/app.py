"""The app's size and responsiveness: `benchmarks/run app`.

Measures the UI thread's longest tasks with 124,000 mutants, and compares a report with one from
mutation-testing-elements.
"""

import csv
import gzip
import json
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import brotli
import browser
import synthetic
from common import (
    CACHE_DIRECTORY,
    FAULTLENS,
    REPOSITORY_ROOT,
    print_header,
    print_row,
    run_timed,
)
from playwright.sync_api import Page

ELEMENTS_PACKAGE = "mutation-testing-elements@3.9.0"
SHAPE = synthetic.Shape(
    mutant_count=124_000, test_count=3_602, function_count=4_236, mean_kill_count=14
)
RUN_COUNT = 3

FAULTLENS_FIRST_ROW = "document.querySelector('.ranks td.element')"
PEER_FIRST_ROW = """document.querySelector('mutation-test-report-app')?.shadowRoot
    ?.querySelector('mte-mutant-view')?.shadowRoot
    ?.querySelector('mte-metrics-table')?.shadowRoot?.querySelector('tbody tr')"""


def ensure_large_case() -> Path:
    """Generates the case once, with a source line for each mutant, which the peer requires."""
    case = CACHE_DIRECTORY / "app-124000"
    if not (case / "src").exists():
        synthetic.write_case(case, SHAPE, 1)
        lines_by_file: dict[str, set[int]] = defaultdict(set)
        for row in read_csv_rows(case / "kill-matrix.csv"):
            lines_by_file[row["file"]].add(int(row["line"]))
        for file, line_numbers in lines_by_file.items():
            path = case / "src" / file
            path.parent.mkdir(parents=True, exist_ok=True)
            source_lines = (
                f"if (a < b) step({line_number});" * (line_number in line_numbers)
                for line_number in range(1, max(line_numbers) + 1)
            )
            path.write_text("\n".join(source_lines))
    return case


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_peer_report(case: Path) -> Path:
    """Writes the case's mutants, kills and source in the layout of Stryker's HTML reporter."""
    files: dict[str, Any] = {}
    for row in read_csv_rows(case / "kill-matrix.csv"):
        if row["file"] not in files:
            source = (case / "src" / row["file"]).read_text()
            files[row["file"]] = {"language": "java", "source": source, "mutants": []}
        line, killers = int(row["line"]), row["killed_by"].split()
        mutant = {
            "id": row["mutant"],
            "mutatorName": row["operator"],
            "replacement": row["replacement"],
            "location": {
                "start": {"line": line, "column": 5},
                "end": {"line": line, "column": 10},
            },
            "status": "Killed" if killers else "Survived",
        }
        files[row["file"]]["mutants"].append(mutant | ({"killedBy": killers} if killers else {}))
    tests = [
        {"id": row["id"], "name": row["test"]} for row in read_csv_rows(case / "kill-tests.csv")
    ]
    report = {
        "schemaVersion": "2",
        "thresholds": {"high": 80, "low": 60},
        "files": files,
        "testFiles": {"": {"tests": tests}},
    }
    package_directory = CACHE_DIRECTORY / "elements"
    subprocess.run(
        ["npm", "install", "--silent", "--prefix", package_directory, ELEMENTS_PACKAGE], check=True
    )
    script = (
        package_directory / "node_modules/mutation-testing-elements/dist/mutation-test-elements.js"
    )
    path = CACHE_DIRECTORY / "elements.html"
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><script>{script.read_text()}</script>'
        "<mutation-test-report-app></mutation-test-report-app><script>"
        f"document.querySelector('mutation-test-report-app').report = {json.dumps(report, separators=(',', ':'))}"
        "</script>"
    )
    return path


def write_faultlens_report(case: Path) -> Path:
    path = CACHE_DIRECTORY / f"{case.name}.html"
    run_timed([FAULTLENS, "report", case, "--out", path])
    return path


def measure_first_row_seconds(report: Path, first_row_expression: str) -> float:
    """Seconds from the start of navigation to the first frame with a row of the main table."""
    polling_script = f"""window.firstRowTime = new Promise((resolve) => {{
        const poll = () => ({first_row_expression}) ? resolve(performance.now()) : requestAnimationFrame(poll);
        poll();
    }})"""
    with browser.open_blank_page() as page:
        page.add_init_script(polling_script)
        page.goto(report.as_uri())
        return float(page.evaluate("firstRowTime")) / 1000


def measure_longest_task(page: Page, action: Callable[[], object]) -> float:
    """The longest task on the UI thread, in milliseconds, from Chromium's own trace."""
    chromium = page.context.browser
    assert chromium
    chromium.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    action()
    page.wait_for_timeout(200)
    page.wait_for_selector(".activity:not([data-busy])", state="attached")
    events = json.loads(chromium.stop_tracing())["traceEvents"]
    thread_name_events = (event for event in events if event["name"] == "thread_name")
    ui_threads = {
        (event["pid"], event["tid"])
        for event in thread_name_events
        if event["args"]["name"] == "CrRendererMain"
    }
    tasks = (
        event
        for event in events
        if event["name"] == "RunTask" and (event["pid"], event["tid"]) in ui_threads
    )
    return float(max(task.get("dur", 0) for task in tasks)) / 1000


def print_longest_tasks(case: Path, report: Path) -> None:
    print_header("With 124,000 mutants", "Longest task, ms")
    with browser.open_app() as page:

        def measure_step(name: str, action: Callable[[], object]) -> None:
            print_row(name, measure_longest_task(page, action))

        def open_and_wait(open_action: Callable[[], object]) -> None:
            open_action()
            page.wait_for_selector(".ranks td.element")

        def scroll_ranking() -> None:
            page.hover(".ranks")
            for _ in range(30):
                page.mouse.wheel(0, 3000)
                page.wait_for_timeout(30)

        def pick_test() -> None:
            page.click("button.failing")
            page.click(".tests li:nth-child(20) input")
            page.keyboard.press("Escape")

        def save_report() -> None:
            page.click("text=Share")
            with page.expect_download():
                page.click("text=Save report")

        def zoom_and_drag_matrix() -> None:
            page.click(".tabs >> text=Kill matrix")
            page.wait_for_selector(".matrix .function")
            page.hover(".matrix canvas")
            for wheel_delta in [-120] * 20 + [240] * 10:
                page.mouse.wheel(0, wheel_delta)
                page.mouse.down()
                page.mouse.move(800 + wheel_delta, 400 + wheel_delta / 2, steps=4)
                page.mouse.up()
                page.wait_for_timeout(30)

        def visit_suspects() -> None:
            page.click(".tabs >> text=Source")
            for _ in range(10):
                page.click("text=Next suspect")
                page.wait_for_timeout(200)

        picker_selector = ".masthead input[webkitdirectory]"
        measure_step(
            "Open the directory",
            lambda: open_and_wait(lambda: page.set_input_files(picker_selector, case)),
        )
        measure_step("Rank lines", lambda: page.click(".segments >> text=Line"))
        measure_step("Scroll", scroll_ranking)
        measure_step("Search", lambda: page.type("input[type=search]", "method12", delay=30))
        measure_step("Pick a test", pick_test)
        measure_step("Save a report", save_report)
        for tab in page.locator(".tabs a").all()[1:]:
            measure_step(f"View: {tab.inner_text()}", tab.click)
        measure_step("Zoom and drag the matrix", zoom_and_drag_matrix)
        measure_step("Follow suspects in the source", visit_suspects)
        measure_step("Open the report", lambda: open_and_wait(lambda: page.goto(report.as_uri())))


def main() -> None:
    print_header("What", "gzip, kB", "Brotli, kB")
    for name, is_importer in [
        ("The app", False),
        ("The importer, fetched on demand", True),
    ]:
        paths = [
            path
            for path in browser.DIST_DIRECTORY.iterdir()
            if ("importer" in path.name) == is_importer
        ]
        compressors = [gzip.compress, brotli.compress]
        print_row(
            name,
            *(
                sum(len(compress(path.read_bytes())) for path in paths) / 1e3
                for compress in compressors
            ),
        )
    case = ensure_large_case()
    example_report = write_faultlens_report(REPOSITORY_ROOT / "public/examples/calendar")
    print(f"\nA report of the bundled case: {example_report.stat().st_size / 1e6:.2f} MB")

    faultlens_report, peer_report = write_faultlens_report(case), write_peer_report(case)
    sizes = [path.stat().st_size / 1e6 for path in (faultlens_report, peer_report)]
    runs = [
        (
            measure_first_row_seconds(faultlens_report, FAULTLENS_FIRST_ROW),
            measure_first_row_seconds(peer_report, PEER_FIRST_ROW),
        )
        for _ in range(RUN_COUNT)
    ]
    seconds = [statistics.median(times) for times in zip(*runs)]
    print()
    print_header("Report of 124,000 mutants", "Faultlens", ELEMENTS_PACKAGE, "Ratio")
    print_row("Size, MB", *sizes, sizes[1] / sizes[0])
    print_row("Usable after, s", *seconds, seconds[1] / seconds[0])
    print()
    print_longest_tasks(case, faultlens_report)


if __name__ == "__main__":
    main()
