"""The page in real Chromium."""

import math
import shutil

import pytest

from tests.dashboard.live import TARGET_PX
from tests.processes import wait_for

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture
def page(live):
    expect.set_options(timeout=60_000)
    with sync_api.sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{it}" for it in QUIET.split())]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, errors, fetched = browser.new_page(viewport={"width": 390, "height": 844}), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda it: it.type == "debug" and errors.append(it.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(live.url)
        yield page
        browser.close()
    assert not errors
    assert all(url.removeprefix("blob:").startswith(live.address) for url in fetched)


def click(page, point_px):
    where = "(view, [x, y]) => new DOMPoint(x, y).matrixTransform(view.getScreenCTM()).toJSON()"
    on_screen = page.locator(".view").evaluate(where, point_px)
    page.mouse.click(on_screen["x"], on_screen["y"])


def test_a_visit_on_a_phone(live, page, other_policy, tmp_path):
    state, message = page.locator("#state"), page.locator("#message")
    expect(page.locator(".robot")).to_be_visible()
    expect(page.locator("#name")).to_have_text("<img src=x>")
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    assert live.token not in page.url

    click(page, TARGET_PX)
    expect(state).to_have_text("running")
    page.click("#stop")
    expect(message).to_contain_text("Stopped. The robot's own readings confirm it.")
    wait_for(lambda: live.status()["failure"] == "Stopped by the dashboard.", "the stop")
    expect(state).to_have_text("idle")

    before = live.flash.read_bytes()
    (tmp_path / "bad.policy").write_bytes(other_policy.read_bytes()[:-1])
    page.set_input_files("#file", tmp_path / "bad.policy")
    expect(message).to_contain_text("is cut short")
    assert live.flash.read_bytes() == before

    click(page, TARGET_PX)
    arrived = wait_for(lambda: (it := live.status()).get("arrivals") and it, "the arrival")
    assert math.dist(arrived["position_px"], TARGET_PX) < 8
    expect(page.locator("#curve circle")).to_have_count(1)

    page.click("text=Draw a keep-out")
    for corner in ([250, 380], [300, 380], [300, 420]):
        click(page, corner)
    page.click("text=Save keep-out")
    expect(page.locator(".keep-out")).to_have_count(1)
    assert live.status()["state"] == "idle"  # corners are not targets

    page.route("**/api/orders", lambda route: route.abort())
    page.click("#stop")
    expect(message).to_contain_text("STOP IS NOT CONFIRMED")
