"""The API over HTTP, and the page in Chromium."""

import io
import os
import re
import shutil

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import scenedex
from tests.conftest import require
from tests.scenes import run, scene
from tests.services import SCENEDEX, Process, wait_until

MARKUP = '<img src=x onerror="document.title=1">&#%.jpg'


def address(server):
    return wait_until(lambda: re.search(r"Scenedex is at (\S+)", server.output()))[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, unseen_set, model):
    folder = tmp_path_factory.mktemp("web")
    photos = shutil.copytree(unseen_set / "images", folder / "photos")
    (photos / "odd").mkdir()
    (exif := Image.Exif())[0x112] = 6
    scene(1, (1200, 1600))[0].transpose(Image.Transpose.ROTATE_90).save(photos / "odd" / MARKUP, exif=exif)
    scene(2)[0].save(photos / os.fsdecode(b"caf\xe9.jpg"))
    (photos / "late.jpg").touch()
    scenedex.index(photos, folder / "index", model=model)
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with Process([*SCENEDEX, "serve", folder / "index", "--port", 0], folder / "serve.log") as server:
        yield address(server)
        assert "Traceback" not in server.output()


@pytest.fixture(scope="module")
def browser():
    path = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def page(browser):
    page, errors, requests = browser.new_page(viewport={"width": 900, "height": 500}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not errors and all(url.startswith("http://127.0.0.1:") for url in requests)


def get(site, path, headers=None, **parameters):
    return httpx.get(f"{site}api/{path}", params=parameters, headers=headers, timeout=60)


def test_the_api_answers_as_python_does(site, folder):
    answer, hits = (
        get(site, "search", q="car left of house", limit=3).json(),
        scenedex.open(folder / "index").search("car left of house"),
    )
    assert answer["total"] == hits.total and [hit["score"] for hit in answer["hits"]] == [
        hit.score for hit in hits[:3]
    ]
    for hit in get(site, "search", q="sky", limit=0).json()["hits"]:
        assert get(site, "thumbnail", photo=hit["photo"]).headers["content-type"] == "image/jpeg"
    assert Image.open(io.BytesIO(get(site, "picture", photo=f"odd/{MARKUP}").content)).size == (1600, 1200)
    assert get(site, "search", q="skyy").json()["suggestions"][0] == "sky"
    assert [get(site, "search", q="sky", **bad).status_code for bad in ({"limit": -1}, {"since": "May"})] == [
        400,
        400,
    ]
    assert "/api/search" in get(site, "openapi.json").json()["paths"]


def test_other_sites_and_other_files_are_refused(site, folder):
    for headers in (
        {"Host": "elsewhere.test"},
        {"Origin": "http://elsewhere.test"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert get(site, "thumbnail", headers, photo="100.jpg").status_code == 403
        assert httpx.post(f"{site}api/retry", headers=headers).status_code == 403
    scene(3)[0].save(folder / "private.jpg")
    for name in ("../private.jpg", str(folder / "private.jpg")):
        assert get(site, "picture", photo=name).status_code == 404


def test_a_token_guards_the_api(folder, spawn, page):
    assert "needs a token" in run("serve", folder / "index", "--host", "0.0.0.0", status=2).stderr
    server = spawn("serve", folder / "index", "--port", 0, SCENEDEX_TOKEN="correct-horse")
    site = address(server)
    assert [
        get(site, "status", {"Authorization": f"Bearer {token}"}).status_code
        for token in ("x", "correct-horse")
    ] == [401, 200]
    page.goto(f"{site}?q=sky")
    page.get_by_label("This index needs its token").fill("correct-horse")
    page.keyboard.press("Enter")
    expect(page.locator("#grid li").first).to_be_visible()
    assert "horse" not in server.output()


def test_search_by_keyboard_and_scroll(site, page):
    page.goto(site)
    expect(page.locator("#examples a").first).to_be_visible()
    page.get_by_role("combobox").press_sequentially("sky abo")
    expect(page.get_by_role("option").first).to_contain_text("above")
    for key in ("ArrowDown", "Enter", *"grass", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#summary")).to_contain_text("[sky] → (above) → [grass]")
    assert page.url.endswith("?q=sky+above+grass")
    total = int(page.locator("#total").inner_text().split()[0])
    assert total >= 48 > page.locator("#grid li").count()
    wait_until(lambda: page.mouse.wheel(0, 5000) or page.locator("#grid li").count() == total)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().count("\n") == 2 * total + 1


def test_an_error_appears_in_place_and_near_misses_are_marked(site, page):
    page.goto(f"{site}?q=car+above+skyy")
    expect(page.locator("#problem mark")).to_have_text("skyy")
    page.locator("#problem").get_by_role("link", name="sky", exact=True).click()
    page.get_by_label("Near misses").check()
    expect(page.locator("#grid .miss").first).to_contain_text("near miss")


def test_a_turned_photo_with_markup_in_its_name(site, page):
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(f"{site}?q=car&folder=odd")
    page.locator("#grid a").click()
    expect(page.locator("#photo-name")).to_have_text(f"odd/{MARKUP}")
    assert page.title() == "car · Scenedex" and page.evaluate("document.documentElement.scrollWidth") <= 380
    buttons = page.locator("#photo-objects button")
    number = next(n for n, text in enumerate(buttons.all_inner_texts()) if text.startswith("car"))
    outline, picture = (
        page.locator("#photo path").nth(number).bounding_box(),
        page.locator("#photo img").bounding_box(),
    )
    rows, columns = (scene(1)[1] == 3).nonzero()
    assert (outline["x"] - picture["x"]) / picture["width"] == pytest.approx(columns.min() / 160, abs=0.04)
    assert (outline["y"] - picture["y"]) / picture["height"] == pytest.approx(rows.min() / 120, abs=0.04)
    buttons.nth(number).click()
    buttons.filter(has_text="sky").first.click()
    page.locator("#arrangement").click()
    expect(page.get_by_role("combobox")).to_have_value(re.compile("car .*below.* sky"))
    expect(page.locator("#grid li").first).to_be_visible()


def test_the_jobs_page_retries_failures(site, folder, page):
    page.goto(f"{site}?view=jobs")
    expect(page.locator("#failures")).to_contain_text("the file is empty (1)")
    scene(4)[0].save(folder / "photos/late.jpg")
    page.get_by_role("button", name="Run the failed photos again").click()
    expect(page.locator("[data-name=indexed]")).to_have_text("51")
    expect(page.locator("#failures")).to_have_text("No photo has failed.")
