"""The built app in Chromium, for benchmarks of its page or of its worker alone.

    with browser.start_worker(case) as worker:
        first = worker.send_request("rows", browser.make_rows_request("soft"))  # also reads the case
        second = worker.send_request("rows", browser.make_rows_request("soft", ["a test"]))

docs/app.md describes the worker's protocol.
"""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import REPOSITORY_ROOT
from playwright.sync_api import Page, sync_playwright

DIST_DIRECTORY = Path(os.environ.get("FAULTLENS_DIST", REPOSITORY_ROOT / "dist"))
PAGE_TIMEOUT_MS = 600_000
STARTUP_DELAY_MS = 2_000
CHROMIUM_FLAGS = [
    "--headless",
    "--remote-debugging-port=0",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

UPLOAD_DIRECTORY = ".scratch/1"
START_WORKER_SCRIPT = """async ([directory, isImporter]) => {
    await faultlens.ready;
    if (isImporter) await faultlens.loadImporter();
    const worker = faultlens.startWorker(isImporter);
    window.sendRequest = (name, json) => new Promise((resolve, reject) => {
        const start = performance.now();
        worker.onmessage = ({ data }) => {
            if (data.answer) resolve([(performance.now() - start) / 1000, data.answer]);
            if (data.error || data.crashed) reject(new Error(JSON.stringify(data)));
        };
        worker.postMessage({ ask: { name, json } });
    });
    const files = [...document.querySelector("#picker").files];
    worker.postMessage({ files: files.map((blob) => ({ path: `${directory}/${blob.webkitRelativePath}`, blob })) });
    if (!isImporter) await sendRequest("open", JSON.stringify({ folder: directory }));
}"""


class QuietRequestHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any, **__: Any) -> None:
        pass


@contextmanager
def open_blank_page() -> Iterator[Page]:
    """Starts a new Chromium and yields its blank tab."""
    # Not launched by Playwright, so that it has the same scheduling priority as the peers.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile_directory,
        sync_playwright() as playwright,
    ):
        program = shutil.which("chromium") or "google-chrome"
        flags = [
            *CHROMIUM_FLAGS,
            f"--user-data-dir={profile_directory}",
            *["--no-sandbox"] * (os.geteuid() == 0),
        ]
        with subprocess.Popen(
            [program, *flags, "about:blank"], stderr=subprocess.DEVNULL
        ) as chromium:
            try:
                port_file = Path(profile_directory, "DevToolsActivePort")
                while chromium.poll() is None and not (
                    port_file.exists() and port_file.read_text()
                ):
                    time.sleep(0.05)
                address = f"http://127.0.0.1:{port_file.read_text().split()[0]}"
                page = (
                    playwright.chromium.connect_over_cdp(address, is_local=True)
                    .contexts[0]
                    .pages[0]
                )
                page.set_viewport_size({"width": 1366, "height": 768})
                page.set_default_timeout(PAGE_TIMEOUT_MS)
                # Chromium's start-up work would compete with the page for a core.
                page.wait_for_timeout(STARTUP_DELAY_MS)
                yield page
            finally:
                chromium.terminate()


@contextmanager
def open_app() -> Iterator[Page]:
    """Serves dist/ and yields the app's first page."""
    if not (DIST_DIRECTORY / "index.html").exists():
        raise SystemExit("run scripts/build first")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(QuietRequestHandler, directory=str(DIST_DIRECTORY))
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        with open_blank_page() as page:
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page
    finally:
        server.shutdown()


@dataclass
class Response:
    # Time from posting the request to receiving the response, measured in the page.
    seconds: float
    body: Any


@dataclass
class Worker:
    page: Page

    def send_request(self, name: str, request: object) -> Response:
        script = "([name, json]) => sendRequest(name, json)"
        seconds, body = self.page.evaluate(script, [name, json.dumps(request)])
        return Response(seconds, json.loads(body))

    def get_peak_megabytes(self) -> float:
        """The size of the WASM memory in MiB. It never shrinks, so this is also its peak."""
        script = "wasm_bindgen.initSync({}).memory.buffer.byteLength"
        return float(self.page.workers[-1].evaluate(script)) / 2**20


@contextmanager
def start_worker(directory: Path, is_importer: bool = False) -> Iterator[Worker]:
    """Yields a new worker that has opened the case or study in `directory` but read none of it.

    With `is_importer`, the files are only uploaded to UPLOAD_DIRECTORY, not opened.
    """
    with open_app() as page:
        page.evaluate("""document.body.append(Object.assign(document.createElement("input"),
            { id: "picker", type: "file", webkitdirectory: true }))""")
        page.set_input_files("#picker", directory)
        page.evaluate(START_WORKER_SCRIPT, [UPLOAD_DIRECTORY, is_importer])
        yield Worker(page)


def make_rows_request(
    technique: str, failing: list[str] | None = None, **ranking_params: object
) -> object:
    """The request for the rank table's first 60 rows. For a study, also pass `case`."""
    ranking_params = {
        "technique": technique,
        "failing": failing,
        "level": "function",
        "settings": {},
    } | ranking_params
    listing = {"subject": ranking_params, "beside": [], "search": "", "sort": ""}
    return {"listing": listing, "start": 0, "count": 60}
