"""The page in a real browser."""

import shutil
import threading

import pytest

from aedtk import Event, UserError
from aedtk.data.datadir import read_datadir
from aedtk.review.archive import Archive
from aedtk.review.judging import session as session_module
from aedtk.review.judging.session import Session

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def open_tab(browser):
    """No tab may raise an error, open an alert or ask any other address for anything."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(20_000)

    def opened(server):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda alert: faults.append(alert))
        page.on(
            "request", lambda r: r.url.startswith((server.address, "data:")) or faults.append(r)
        )
        page.goto(server.address)
        return settled(page)

    yield opened
    context.close()
    assert not faults


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def drag(page, start, across):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + across, start[1])
    page.mouse.up()


def pick(page, text):
    page.wait_for_selector("dialog[open]")
    page.keyboard.type(text)
    press(page, "Enter")


def answers(session):
    return [verdict.answer for verdict in session.ledger.verdicts]


def test_keys_and_drags_become_verdicts(session, serve, open_tab):
    page, verdicts = open_tab(serve(session)), lambda: session.ledger.verdicts
    assert page.locator("#picture img").evaluate("image => image.naturalWidth") > 1000
    press(page, "y", "n", "u")
    shown = page.inner_text("#place")
    press(page, "y", "z")
    assert answers(session) == ["right", "wrong", "unsure"] and page.inner_text("#place") == shown
    press(page, "w")
    page.wait_for_selector("#playhead")

    picture, box = (page.locator(name).bounding_box() for name in ("#picture", "#box"))
    second, middle = picture["width"] / 4, box["y"] + box["height"] / 2  # the whole 4 s are shown
    drag(page, (box["x"] + box["width"], middle), second / 4)
    drag(page, (picture["x"] + 0.2 * second, middle), second / 2)
    pick(page, "owl")
    assert verdicts()[-1].truth[:3] == pytest.approx((0.2, 0.7, "owl"), abs=0.02)
    assert page.inner_text("#confirmed").startswith("owl") and page.inner_text("#place") == shown
    press(page, "y")
    assert verdicts()[-1].truth.offset == pytest.approx(
        verdicts()[-1].shown.offset + 0.25, abs=0.02
    )

    page.keyboard.press("c")
    pick(page, "OW")
    press(page, "3")
    assert [(v.answer, v.truth.label) for v in verdicts()[-2:]] == [("other", "owl")] * 2
    assert "owl" in read_datadir(session.folder).classes


def test_a_reload_a_second_tab_and_a_full_disk_lose_nothing(session, serve, open_tab, monkeypatch):
    server = serve(session)
    first, second = open_tab(server), open_tab(server)
    press(first, "y")
    press(second, "n")
    assert answers(session) == ["right"] and "already has" in second.inner_text("#notice")
    press(second, "n")

    first.click("[data-purpose=measure]")
    press(settled(first), "y")
    shown = first.inner_text("#place")
    first.reload()
    assert settled(first).inner_text("#place") == shown and "confidence" not in shown
    press(first, "z")
    assert answers(session) == ["right", "wrong"]

    def fail(_):
        raise OSError(28, "No space left on device")

    shown = first.inner_text("#place")
    monkeypatch.setattr("os.fsync", fail)
    press(first, "y")
    assert "Not saved" in first.inner_text("#notice") and first.inner_text("#place") == shown
    assert answers(session) == ["right", "wrong"]


def test_names_stay_text_and_retraining_shows_its_progress(
    archive, tmp_path, serve, open_tab, monkeypatch
):
    name, may_end = f"{MARKUP}.wav", threading.Event()
    audio = {name: archive.audio["clip00.wav"]}
    session = Session(Archive(audio, {name: [Event(1, 2, MARKUP, 0.5)]}), tmp_path / "verdicts")

    def retrain(sets, audio, channel, folder, report, earlier):
        report("Round 1 of 2")
        may_end.wait(20)
        raise UserError(MARKUP)

    monkeypatch.setattr(session_module, "retrain", retrain)
    page = open_tab(serve(session))
    assert page.inner_text("#label") == MARKUP and page.inner_text("#place").startswith(name)
    press(page, "y")
    assert page.is_visible("#done")
    page.click("#retrain")
    page.wait_for_selector("#training:text('Round 1 of 2')")
    assert page.is_visible("progress") and page.is_disabled("#retrain")
    may_end.set()
    assert page.wait_for_selector("#training.failed").inner_text() == MARKUP
    assert page.locator("img[src=x]").count() == 0
