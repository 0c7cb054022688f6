"""Time the explorer on Reuters, in JupyterLab in a browser, until each new picture is painted.

python benchmarks/explorer.py [--picture docs/explorer.png] [--browser /usr/bin/chromium]
"""

import argparse
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
from playwright.sync_api import Page, sync_playwright

PICTURE = ".sldal-explorer img"
PAINTED = f"""old => {{
    const picture = document.querySelector("{PICTURE}");
    return picture && picture.src != old && picture.complete && picture.naturalWidth > 0;
}}"""
LISTS = {"topic": 0, "policy": 1, "method": 2}
SLIDERS = {"labelled size": 0, "random share": 1}
# A slider's value is how far along it is clicked. ALvUS at the largest size trains the longest.
STEPS = [
    *[("random share", place) for place in (0.25, 0.5, 0.75, 1, 0)],
    *[("method", name) for name in ("repaired", "SALτ", "SLD")],
    *[("labelled size", place) for place in (0.5, 1)],
    *[("topic", name) for name in ("crude", "earn", "cocoa")],
    *[("policy", name) for name in ("Rand(RS)", "random", "ALvUS")],
    *[("random share", place) for place in (0.05, 0.1, 0.5)],
    *[("topic", name) for name in ("acq", "grain")],
]


@contextmanager
def lab(notebook: Path, browser: str | None) -> Iterator[Page]:
    """`notebook`, open in a JupyterLab of its own on this machine, with its kernel idle."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        own = dict.fromkeys(["JUPYTERLAB_WORKSPACES_DIR", "JUPYTERLAB_SETTINGS_DIR"], home)
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=notebook.parent,
            env=os.environ | own | {"JUPYTER_TOKEN": token},
            stderr=subprocess.DEVNULL,
        )
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            chromium = playwright.chromium.launch(executable_path=browser)
            page = chromium.new_page(viewport={"width": 1550, "height": 1100})
            page.set_default_timeout(120_000)
            page.goto(f"http://127.0.0.1:{port}/lab/tree/{notebook.name}?token={token}")
            page.get_by_text("| Idle").wait_for()
            yield page
        finally:
            server.terminate()
            server.wait()


def timed(page: Page, action: Callable[[], None]) -> float:
    """Seconds from the start of `action` until another picture is on the screen."""
    old = page.evaluate(f"document.querySelector('{PICTURE}')?.src")
    start = time.perf_counter()
    action()
    page.wait_for_function(PAINTED, arg=old)
    return time.perf_counter() - start


def move(page: Page, control: str, value: str | float) -> float:
    """Set a control as a user would, and time it."""
    if control in LISTS:
        box = page.locator(".sldal-explorer select").nth(LISTS[control])
        return timed(page, lambda: box.select_option(value))
    track = page.locator(".sldal-explorer .noUi-base").nth(SLIDERS[control]).bounding_box()
    x = track["x"] + 1 + value * (track["width"] - 2)
    return timed(page, lambda: page.mouse.click(x, track["y"] + track["height"] / 2))


def main(picture: Path | None, browser: str | None) -> None:
    """The first picture's time includes importing sldal and loading the corpus."""
    with tempfile.TemporaryDirectory() as folder:
        notebook, cell = Path(folder) / "explore.ipynb", "import sldal\n\nsldal.explore()"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(cell)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), notebook)
        with lab(notebook, browser) as page:
            page.locator(".jp-Cell .cm-content").first.click()
            first = timed(page, lambda: page.keyboard.press("Control+Enter"))
            print(f"first picture: {first:.1f} s")
            if picture:
                page.locator(".sldal-explorer").screenshot(path=picture)
            times: dict[str, list[float]] = {}
            for control, value in STEPS:
                page.wait_for_timeout(500)  # a slider ignores clicks while its handle glides
                times.setdefault(control, []).append(move(page, control, value))
    for control, seconds in times.items():
        print(f"{control}: {min(seconds):.2f} to {max(seconds):.2f} s in {len(seconds)} moves")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="save the first view here")
    parser.add_argument("--browser", default=shutil.which("chromium"), help="or playwright's own")
    arguments = parser.parse_args()
    main(arguments.picture, arguments.browser)
