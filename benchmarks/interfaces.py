"""The page, the API and the commands that read an index, on indexes grown from the real INDEX."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
from playwright.sync_api import sync_playwright

import scenedex
from benchmarks.common import SCENEDEX, arguments, command, report, scratch, seconds
from benchmarks.grown import furnish, grow
from tests.services import Process, wait_until

QUERIES = [
    "people near water",
    "sky above building",
    "car left of person",
    "tree in front of building",
    "person on road",
]
DRAWN = """async (query) => {
    const start = performance.now();
    document.getElementById("query").value = query;
    document.getElementById("ask").requestSubmit();
    const pictures = () => [...document.querySelectorAll("#grid img")].filter((each) => each.y < innerHeight);
    do await new Promise(requestAnimationFrame);
    while (!pictures().length || !pictures().every((each) => each.naturalWidth));
    return performance.now() - start;
}"""


def in_the_browser(site):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(site)
        page.wait_for_selector("#examples a")
        times = [page.wait_for_timeout(500) or page.evaluate(DRAWN, query) for query in QUERIES]
    report("first screen: ms at median and worst", float(median(times)), float(max(times)))


def crowd(site):
    def client(number):
        with httpx.Client(base_url=f"{site}api/", timeout=60) as web:
            answers = [
                web.get("search", params={"q": query, "limit": 24, "outlines": True}) for query in QUERIES
            ]
            hits = answers[number % len(QUERIES)].json()["hits"]
            return answers + [web.get("thumbnail", params={"photo": hit["photo"]}) for hit in hits]

    with ThreadPoolExecutor(20) as threads:
        answers = [answer for each in threads.map(client, range(20)) for answer in each]
    report("20 clients: requests, errors", len(answers), sum(answer.status_code != 200 for answer in answers))


def measure(real, work, count):
    print(f"{count} photos")
    index = grow(real, work / f"{count}", count)
    names = [hit.photo for query in QUERIES for hit in scenedex.open(index).search(query, 72)]
    furnish(real, index, names)
    with Process([*SCENEDEX, "serve", index, "--port", 0], work / f"{count}.log") as server:
        site = wait_until(lambda: re.search(r"is at (\S+)", server.output()))[1]
        in_the_browser(site)
        crowd(site)
        with httpx.Client(
            base_url=f"{site}api/", params={"q": QUERIES[1], "photo": names[0]}, timeout=60
        ) as web:
            for call in ("search", "words", "photo", "thumbnail", "status", "failures", "export"):
                report(f"GET /api/{call}, ms", 1000 * min(seconds(web.get, call) for _ in range(2)))
    for words in (
        ["status"],
        ["failures"],
        ["concepts"],
        ["show", names[0]],
        ["search", QUERIES[1], "--limit=0"],
        ["gc"],
    ):
        report(f"scenedex {words[0]}, seconds", seconds(command, words[0], index, *words[1:]))
    for format in ("csv", "parquet"):
        report(
            f"scenedex export {format}, seconds",
            seconds(command, "export", index, work / f"out{count}", "--format", format),
        )


if __name__ == "__main__":
    given = arguments(__doc__, "index")
    with scratch() as folder:
        for photos in (10_000, 100_000):
            measure(given.index, folder, photos)
        for kind in ("masks", "coco"):
            took = seconds(command, "export", given.index, folder / kind, "--format", kind)
            report(
                f"scenedex export {kind}, ms a real photo", 1000 * took / scenedex.status(given.index).indexed
            )
