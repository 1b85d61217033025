"""The page in real Chromium. With `--basetemp FOLDER`, its screenshots are there to look at."""

import math
import shutil
from urllib.parse import urlsplit

import pytest

from tests.dashboard.live import KITCHEN, NAVIGATE, TARGET_PX, Live, two_room_home
from tests.processes import finish, frozen, wait_for

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"
PHONE, LANDSCAPE, DESKTOP = (360, 640), (640, 360), (1280, 800)
LIDAR = '[lidar]\ndriver = "ld06"\nport = "lidar"\n'
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{it}" for it in QUIET.split())]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


class Visit:
    def __init__(self, page, folder):
        self.page, self._folder = page, folder
        self.doing, self.detail, self.message, self.trouble = (
            page.locator(f"#{it}") for it in ("doing", "detail", "message", "trouble")
        )

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def press(self, label, count=1, asked=False):
        """A button that gives a reason why not is waited for, unless that reason is `asked` for."""
        self.pause()
        self.button(label).click(click_count=count, force=asked)

    def pause(self):
        """As if a person had, or the next tap might be the second half of a double tap."""
        self.page.evaluate("import('./buttons.js').then((it) => it.isRepeat({timeStamp: -Infinity}))")

    def tap(self, point, count=1, within=".camera"):
        where = "(view, [x, y]) => new DOMPoint(x, y).matrixTransform(view.getScreenCTM()).toJSON()"
        self.pause()
        on_screen = self.page.locator(within).evaluate(where, point)
        self.page.mouse.click(on_screen["x"], on_screen["y"], click_count=count)

    def look(self, name, size=None, scheme="light"):
        """Nothing that matters may need scrolling."""
        if size:
            self.page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        self.page.emulate_media(color_scheme=scheme)
        for it in ("#doing", "#detail", "#stop", "#map"):
            expect(self.page.locator(it)).to_be_in_viewport(ratio=0.99)
        self.page.screenshot(path=self._folder / f"{name}.png")


@pytest.fixture
def visit(browser, tmp_path):
    page, errors, fetched = browser.new_page(viewport={"width": PHONE[0], "height": PHONE[1]}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "console",
        lambda it: it.type == "debug" and not it.text.startswith("Error") and errors.append(it.text),
    )
    page.on("request", lambda request: fetched.append(request.url))
    yield Visit(page, tmp_path)
    page.close()
    assert not errors
    assert {urlsplit(url.removeprefix("blob:")).hostname for url in fetched} <= {"127.0.0.1", None}


def lose_one_reply(page, pattern):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose, times=1)


def test_steering_on_a_phone(live, visit, other_policy, tmp_path):
    page = visit.page
    page.goto(live.url)
    expect(page.locator(".robot")).to_be_visible()
    expect(page).to_have_title("Ready · <img src=x>")
    assert live.token not in page.url

    lose_one_reply(page, "**/api/orders")
    visit.tap(TARGET_PX, count=2)
    expect(visit.doing).to_have_text("Learning the camera")
    live.order("pause")  # or it would reach a target while the test looks at it
    expect(visit.doing).to_have_text("Paused")  # an order from a page that has not seen that is refused
    visit.tap([420, 330])
    expect(page.locator(".target text")).to_have_text(["1", "2"])
    visit.look("targets")
    visit.press("Target 1")
    visit.press("Remove target")
    expect(page.locator(".target text")).to_have_text(["1"])
    assert live.status()["targets_px"] == [pytest.approx([420, 330], abs=2)]
    visit.press("Resume")
    expect(visit.button("Pause")).to_be_visible()
    visit.press("STOP")
    expect(visit.message).to_contain_text("Stopped. The robot's own readings confirm it.")
    expect(visit.detail).to_contain_text("Trip stopped")

    visit.press("Keep-out")
    visit.press("Save", asked=True)
    expect(visit.message).to_contain_text("three corners")
    for corner in ([250, 380], [330, 380], [330, 450]):
        visit.tap(corner)
    lose_one_reply(page, "**/api/orders")
    visit.press("Save", count=2)
    expect(visit.message).to_have_text("Keep-out saved.")
    expect(page.locator(".zone")).to_have_count(1)

    visit.press("Add place")
    for point in ([200, 200], [200, 100]):
        visit.tap(point)
    page.fill("#name", "<i>desk")
    page.press("#name", "Enter")
    expect(visit.button("<i>desk")).to_be_visible()
    assert live.get("status")["cameras"][""]["places"][0]["heading_deg"] == pytest.approx(-90, abs=2)
    assert live.status()["state"] == "idle"  # no corner or place was taken for a target
    live.order("place", name="door", point=[440, 200])
    for name in ("door", "<i>desk"):
        visit.press(name)
    visit.look("places", scheme="dark")
    visit.press("Patrol")
    wait_for(lambda: live.status()["bound_for"] == "door", "the patrol")

    page.route("**/api/orders", lambda route: route.abort())
    visit.press("STOP")
    expect(visit.message).to_contain_text("STOP IS NOT CONFIRMED")
    live.order("stop")
    expect(visit.message).to_be_empty()

    visit.press("More")
    visit.press("Learning")
    (tmp_path / "bad.policy").write_bytes(other_policy.read_bytes()[:-1])
    page.set_input_files("#file", tmp_path / "bad.policy")
    expect(visit.message).to_contain_text("is cut short")
    page.set_input_files("#file", other_policy)
    expect(page.locator("#policy")).to_contain_text("other, since today")
    visit.look("learning")
    visit.press("Roll back to factory")
    lose_one_reply(page, "**/api/rollback*")
    visit.press("Press again", count=2)
    expect(visit.message).to_contain_text("factory is in use")
    assert live.get("learning")["name"] == "factory"


def test_a_home_through_a_cut_a_freeze_and_a_restart(visit, processes, tmp_path):
    page, path = visit.page, two_room_home(tmp_path)
    live = Live(processes, "run", path)
    page.goto(f"{live.address}#token=mistyped")
    expect(visit.doing).to_have_text("Wrong token")
    visit.look("token")
    page.fill("#token", live.url)
    visit.press("Open")
    expect(visit.doing).to_have_text("On its dock")
    expect(page.locator("#battery")).to_be_in_viewport(ratio=1)

    middle_m = live.get("floor")["rooms"][1]["middle_m"]
    expect(page.locator(".room")).to_have_count(2)
    before = page.get_attribute("#map", "viewBox")
    page.mouse.move(180, 300)
    page.mouse.down()
    page.mouse.move(200, 330, steps=3)
    page.mouse.up()
    page.mouse.wheel(0, 50)
    expect(page.locator("#map")).not_to_have_attribute("viewBox", before)
    expect(page.locator(".room.chosen")).to_have_count(0)  # a drag is no tap

    def tap_floor(x_m, y_m):
        visit.tap([100 * (middle_m[0] + x_m), -100 * (middle_m[1] + y_m)], within=".floor")

    visit.press("No-go")
    for corner in ((0.3, 0.3), (0.3, -0.3), (-0.3, -0.3)):
        tap_floor(*corner)
    visit.press("Save")
    expect(visit.message).to_have_text("No-go zone saved.")
    assert math.dist(live.get("status")["floor"]["drawn_zones"][0][0], [it + 0.3 for it in middle_m]) < 0.05
    tap_floor(-0.3, 0.3)
    visit.press("Rename")
    page.fill("#name", KITCHEN)
    page.press("#name", "Enter")
    visit.button(KITCHEN).press("Enter")
    visit.look("rooms")
    visit.press("Clean 1 room", count=2)
    expect(visit.doing).to_have_text("Sweeping")
    assert live.get("status")["floor"]["chosen_rooms"] == [KITCHEN]
    visit.look("landscape", LANDSCAPE, "dark")

    page.context.set_offline(True)
    expect(visit.doing).to_have_text("No contact")
    visit.look("cut-off", DESKTOP)
    page.context.set_offline(False)
    expect(visit.trouble).to_be_empty()
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    with frozen(live.process):
        expect(page).to_have_title("⚠ No contact · robot")
    expect(page).to_have_title("⚠ Stopped by a fault · robot")
    page.evaluate("delete document.hidden")
    expect(visit.trouble).to_contain_text("press Reset")
    visit.look("fault", PHONE)
    visit.press("Reset")
    expect(visit.trouble).to_be_empty()
    live.end()
    expect(visit.doing).to_have_text("Switched off")

    live = Live(processes, "run", path, port=urlsplit(live.address).port)
    expect(visit.doing).to_have_text("Wrong token")
    page.goto(live.url)
    page.reload()
    expect(visit.detail).to_contain_text("Clean failed")
    expect(page.locator(".zone")).to_have_count(1)
    visit.look("restarted", DESKTOP)
    page.click("#history summary")
    expect(page.locator("#history img")).to_be_visible()


def test_a_sweeper_with_a_lidar_goes_where_the_map_is_tapped(visit, processes, tmp_path):
    live = Live(processes, "run", two_room_home(tmp_path, LIDAR), "--virtual-time")
    x_m, y_m = live.get("floor")["rooms"][0]["middle_m"]
    visit.page.goto(live.url)
    expect(visit.page.locator(".room")).to_have_count(2)
    visit.press("Go to")
    expect(visit.button("Cancel")).to_be_visible()
    visit.tap([100 * x_m, -100 * y_m], within=".floor")
    expect(visit.detail).to_contain_text("Trip finished")
    assert math.dist(live.status()["pose_m"][:2], (x_m, y_m)) < 0.1
    visit.look("gone-to")
    live.http.close()


def test_a_run_that_ends_with_its_work_leaves_its_result_on_the_page(visit, processes, tmp_path):
    (tmp_path / "robot.toml").write_text(NAVIGATE)
    assert processes.run("run", "robot.toml", "--goto", "420,240", "--virtual-time")[0] == 0
    live = Live(processes, "run", "robot.toml", "--patrol", "420,240", "--patrol", "220,160", state="running")
    assert live.order("pause").status_code == 200
    assert live.order("goto", point=live.status()["position_px"]).status_code == 200
    live.order("cancel", work=1)
    visit.page.goto(live.url)
    visit.press("Resume")
    assert finish(live.process)[0] == 0
    live.http.close()
    expect(visit.doing).to_have_text("Switched off")
    expect(visit.detail).to_contain_text("Trip finished")
    expect(visit.page.locator(".bad")).to_have_count(0)
    visit.look("ended")


def test_one_of_several_robots_is_chosen_and_sent_and_stop_stops_all(visit, processes):
    live = Live(processes, "demo", "robots")
    page = visit
    page.page.goto(live.url)
    expect(page.page.locator(".other")).to_have_count(3)
    page.tap([150, 100])
    page.tap(live.status()["robots"]["cy"]["position_px"])
    expect(page.button("cy ▸")).to_be_visible()
    page.tap([500, 400])
    expect(page.doing).to_have_text("2 of 4 robots at work")
    robots = live.status()["robots"]
    assert [len(it["targets_px"]) for it in robots.values()] == [1, 0, 1, 0]
    assert robots["cy"]["targets_px"][0] == pytest.approx([500, 400], abs=2)
    page.look("robots", PHONE)
    page.press("STOP")
    wait_for(lambda: live.status()["stopped"], "all to stand")
