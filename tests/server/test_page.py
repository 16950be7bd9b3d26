"""The page and the API docs, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.fakes import PASSAGE, FakeDocuments, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, serve):
    """Open a server's page. Afterwards: it loaded nothing from elsewhere, threw nothing, and kept to its policy."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

    def start(documents=None, path="/", **options):
        address = str(serve(documents, **options).base_url)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address + path)
        return page

    yield start
    page.close()
    assert faults == []


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_the_folder_and_a_passage_are_asked_by_keyboard_alone(visit):
    page = visit(FakeDocuments())
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("Where is the key?\n")
    expect(page.locator("mark")).to_have_text(["Oslo", "Bergen"])
    expect(page.locator(".best blockquote")).to_have_text(PASSAGE)
    expect(page.locator(".best .score")).to_have_text("score 0.90")
    expect(page.locator(".best .place bdi")).to_have_text(["hr/keys.pdf", "page 4", "Keys"])

    expect(page.locator("details mark")).to_be_hidden()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("details mark")).to_be_visible()

    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_count(0)
    page.keyboard.insert_text("😀👩‍🔬 𝒳 is in Tromsø. 😀")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("Tromsø")
    expect(page.locator("blockquote")).to_have_text("😀👩‍🔬 𝒳 is in Tromsø. 😀")


def test_no_answer_shows_the_closest_match(visit):
    page = visit(FakeDocuments())
    ask(page, "Where is the moon?")
    expect(page.get_by_role("heading", level=2)).to_have_text(["No answer", "Closest match"])
    expect(page.locator("mark")).to_have_text("Oslo")
    expect(page.locator(".best")).to_have_count(0)


def test_wrapped_lines_are_joined_and_list_items_are_not(visit):
    page = visit(FakeDocuments("The keys\r\nare:\n- one in Oslo\n2. one at home"))
    ask(page, "Where?")
    assert page.locator("blockquote").inner_text() == "The keys are:\n- one in Oslo\n2. one at home"


def test_markup_in_a_document_stays_text(visit):
    text = "<script>alert(1)</script> It is in <b>Oslo</b> <img src=x> &amp;"
    page = visit(FakeDocuments(text, file="<i>a</i>.txt", section="<u>b</u>"))
    ask(page, "Where?")
    expect(page.locator("blockquote")).to_have_text(text)
    expect(page.locator(".place bdi")).to_have_text(["<i>a</i>.txt", "page 4", "<u>b</u>"])
    expect(page.locator("#results").locator("script, b, img, i, u")).to_have_count(0)


def test_a_token_is_asked_for_once(visit):
    page = visit(FakeDocuments(), token="secret")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
    page.keyboard.type("secret\n")
    expect(page.get_by_label("Question")).to_be_focused()
    page.reload()
    ask(page, "Where?")
    expect(page.locator(".best mark")).to_have_text("Oslo")


def test_without_a_folder_a_passage_is_asked_for_and_a_refusal_is_shown(visit):
    page = visit()
    expect(page.get_by_label("Passage")).to_be_focused()
    expect(page.get_by_role("radio")).to_have_count(0)
    page.keyboard.type("  ")
    ask(page, "Where?")
    expect(page.get_by_role("alert")).to_contain_text("must not be empty")


def test_a_question_under_way_is_dropped_when_the_source_changes(visit, fake_reader):
    page = visit(FakeDocuments())
    page.get_by_label("Pasted text").check()
    page.get_by_label("Passage").fill("It is in Paris.")
    fake_reader.go.clear()
    ask(page, "Where?")
    wait_until(lambda: fake_reader.questions)
    with page.expect_event("requestfailed"):
        page.get_by_label("The folder").check()
    expect(page.locator("#results")).to_be_empty()
    expect(page.locator("#problem")).to_be_empty()


def test_it_fits_a_phone_and_follows_the_colour_scheme(visit):
    page = visit(FakeDocuments(f"It is in {'x' * 200}.", file=f"{'y' * 200}.pdf"))
    page.set_viewport_size({"width": 320, "height": 600})
    ask(page, "Where?")
    expect(page.locator(".best mark")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 248, 250)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 22, 28)")


def test_the_api_docs_work_offline(visit):
    page = visit(path="/docs")
    page.get_by_text("/answer", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"text": "Oslo"')
