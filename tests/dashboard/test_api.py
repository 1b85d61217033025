import httpx
import pytest

from tests.dashboard.live import TARGET_PX
from tests.processes import wait_for
from trundle.controller.store.policy import MAX_POLICY_BYTES, decode_policy
from trundle.tools.store.images import open_image
from trundle.tools.store.policies import FACTORY, read_policy

ROUTES = [
    *(
        ("GET", name)
        for name in (
            "status",
            "picture",
            "floor",
            "learning",
            "policy",
            "clock",
            "events",
            "history",
            "history/1.png",
        )
    ),
    ("POST", "orders"),
    ("PUT", "policy"),
    ("POST", "rollback"),
]
GOTO = {"verb": "goto", "point_px": TARGET_PX}


def stored(live):
    with open_image(live.flash) as image:
        return image.directory.active.lineage, image.directory.fallback


def test_status_has_the_view_and_the_links(live):
    now = wait_for(lambda: (it := live.get("status"))["cameras"][""]["sighting"] and it, "a sighting")
    assert now["cameras"][""]["view"]["width_px"] == 640
    assert now["links"].keys() == {"robot", "camera"}
    assert all(link["fresh"] and link["rate_hz"] > 0 for link in now["links"].values())


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer wrong", "Bearer é".encode()])
def test_everything_needs_the_token(live, authorization):
    headers = {"Authorization": authorization} if authorization else {"Cookie": f"token={live.token}"}
    with httpx.Client(headers=headers, trust_env=False) as http:
        for method, name in ROUTES:
            answer = http.request(method, f"{live.address}api/{name}?token={live.token}", json=GOTO)
            assert answer.status_code == 401
    assert live.status()["state"] == "idle"


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "a.test", "Origin": "http://a.test"}],
)
def test_another_page_cannot_drive_it_even_with_the_token(live, headers):
    answer = live.http.post("api/orders", json=GOTO, headers=headers)
    assert answer.status_code == 403
    assert not any(name.startswith("access-control") for name in answer.headers)
    assert live.status()["state"] == "idle"


def test_the_page_holds_no_secret_and_cannot_be_framed(live):
    page = httpx.get(live.address, trust_env=False)
    assert "STOP" in page.text and live.token not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", 400),
        (b"\xff", 400),
        (b'{"verb": "shut_down"}', 400),
        (b'{"verb": "goto"}', 400),
        (b'{"verb": "goto", "point_px": [1e999, 1]}', 400),
        (b'{"verb": "keep_out"}', 400),  # which would wipe them all
        (b'{"verb": "start", "speed": 9}', 400),
        (b" " * 5000, 413),
        (b'{"verb": "goto", "point_px": [5000, 1]}', 409),
        (b'{"verb": "dock"}', 409),
    ],
    ids=lambda it: str(it)[:40],
)
def test_bad_orders_are_refused_with_a_reason(live, body, code):
    answer = live.http.post("api/orders", content=body)
    assert answer.status_code == code and answer.json()["error"].endswith(".")
    assert live.status()["state"] == "idle"


def test_an_order_that_was_held_up_starts_nothing(live):
    seen_s = live.get("status")["now_s"]
    assert live.order("stop", seen_s=seen_s - 100, camera="hall").status_code == 200
    assert "too late" in live.order(**GOTO, seen_s=seen_s).json()["error"]
    assert live.order(**GOTO, seen_s=live.get("status")["now_s"]).json()["status"]["state"] == "running"


def test_a_request_that_is_sent_again_under_its_key_acts_once(live):
    answers = [
        live.http.post("api/orders", json=GOTO, headers={"Idempotency-Key": it}).json() for it in "aab"
    ]
    assert [it["work"] for it in answers] == [*live.status()["open_work"][:1], *live.status()["open_work"]]


def test_bad_uploads_change_nothing(live, other_policy):
    good, before = other_policy.read_bytes(), stored(live)
    for body, words in [
        (b"", "not a Trundle file"),
        (good[:-9], "cut short"),
        (good[:5000] + bytes([good[5000] ^ 1]) + good[5001:], "checksum"),
        ((FACTORY / "sweep-roomba.policy").read_bytes(), "'sweep' job"),
        (bytes(MAX_POLICY_BYTES + 1), "too large"),
    ]:
        answer = live.http.put("api/policy", content=body)
        assert answer.status_code in (400, 413) and words in answer.json()["error"]
    assert stored(live) == before


def test_a_policy_changes_only_while_idle(live, cli, other_policy):
    before = stored(live)
    live.order(**GOTO)
    live.order("pause")
    cli("flash", other_policy, live.url).assert_refused("paused", "idle", code=1)
    cli("rollback", live.url).assert_refused("paused", "idle", code=1)
    assert stored(live) == before


def test_flash_export_and_rollback_reach_the_controller(live, cli, other_policy, monkeypatch):
    flashed = cli("flash", other_policy, live.url, "--json").json
    assert flashed["table_sha256"] == read_policy(other_policy).table_sha256()
    assert flashed["in_use"] and flashed["trial"] and live.token not in str(flashed)
    assert decode_policy(live.http.get("api/policy").content).table_sha256() == flashed["table_sha256"]
    learning = live.get("learning")
    assert (learning["name"], learning["fallback"]["name"]) == ("other", "factory")
    assert learning["trial"] and learning["fallback"] and learning["training_curve"] == []
    monkeypatch.setenv("TRUNDLE_TOKEN", live.token)
    back = cli("rollback", live.address.removeprefix("http://"), "--json").json
    assert back["in_use"] and back["fallback"]["table_sha256"] == flashed["table_sha256"]
    assert cli("export", live.address, "back.policy", "--json").json["table_sha256"] == back["table_sha256"]
    again = live.http.post("api/rollback", params={"to": learning["fallback"]["id"]}).json()
    assert again["table_sha256"] == back["table_sha256"]


def test_a_bad_address_is_one_line_without_the_token(live, cli, other_policy, tmp_path):
    cli("flash", other_policy, live.address).assert_refused("TRUNDLE_TOKEN")
    wrong = cli("flash", other_policy, f"{live.address}#token=mistyped")
    wrong.assert_refused("token is wrong")
    assert "mistyped" not in wrong.err
    for url in ("ftp://127.0.0.1/", "http://", "http://127.0.0.1:port/"):
        cli("flash", other_policy, url).assert_refused("not a dashboard's address")
    assert list(tmp_path.iterdir()) == [other_policy]


def test_keep_outs_are_replaced_as_a_whole(live):
    square = [[250, 380], [300, 380], [300, 420], [250, 420]]
    for polygons in ([square], []):
        assert live.order("keep_out", polygons_px=polygons).status_code == 200
        wait_for(lambda: live.get("status")["cameras"][""]["drawn_keep_outs"] == polygons, "them")  # noqa: B023
