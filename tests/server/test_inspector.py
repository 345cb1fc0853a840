"""The inspector, clicked through in headless Chromium against the real server."""

import os
import shutil
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from hindsight_core.models.records import Completion, Usage
from hindsight_core.server import serve
from hindsight_core.server.inspector import listing
from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.support.providers import work_until

MARKUP = '<img src="/x" onerror="window.ran=1"><script>window.ran=1</script>'
# Chromium otherwise calls its maker's hosts at every start.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a server's page. Afterwards, nothing may have run, gone wrong or left the server's origin."""
    context, problems, requests, origins = browser.new_context(), [], [], []
    context.set_default_timeout(15_000)
    expect.set_options(timeout=15_000)
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("console", lambda message: message.type == "error" and problems.append(message.text))
    context.on("request", lambda request: requests.append(request.url))

    def open_(server, view="banks", **args):
        origins.append(f"{server.url}/")
        page = context.new_page()
        page.goto(f"{server.url}/#{view}?{urlencode(args)}")
        return page

    yield open_
    ran = [page.evaluate("window.ran") for page in context.pages]
    context.close()
    assert not any(ran)
    # The browser itself logs the refusal that makes the page ask for a key.
    assert [problem for problem in problems if "status of 401" not in problem] == []
    assert [url for url in requests if not url.startswith(tuple(origins))] == []


@pytest.fixture
def ida(quick):
    quick.retain("ida", "I live in Tartu", speaker="Ida", timestamp="2025-01-10")
    quick.retain("ida", "I moved to Ghent", speaker="Ida", timestamp="2025-05-10")
    quick.retain("ida", "My sister Mirela works at Volta Labs", speaker="Ida", timestamp="2025-06-01")
    quick.retain("ida", "I booked the ferry", role="assistant", timestamp="2025-06-02")
    quick.banks.update("ida", review_trust=["web"])
    quick.retain("ida", "The shop opens at nine", trust="web")
    quick.flush()
    quick.mental_models.create("ida", "Family", "Where does Mirela work?")
    return quick


def click(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()


def open_view(page, name):
    page.locator("#nav").get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)


def texts(memory, **filters):
    return [x.text for x in memory.memories.list("ida", **filters)]


def test_every_view_shows_the_bank(ida, visit):
    with serve(ida) as server:
        page = visit(server)
        main = page.locator("main")
        click(page, "ida")
        page.get_by_label("Search world").fill("volta SISTER")
        expect(page.locator(".said")).to_have_text(["My sister Mirela works at Volta Labs"])
        click(page, "Experience")
        expect(page.locator(".said")).to_have_text(["I booked the ferry"])
        click(page, "Mental models")
        expect(page.locator(".model")).to_contain_text("Volta Labs")
        expect(page.get_by_role("link", name="Source 1")).to_be_visible()

        click(page, "Observations")
        click(page, "I live in Tartu")
        expect(page.locator("blockquote")).to_have_text("I live in Tartu")
        expect(page.locator(".history strong")).to_contain_text(["Formed", "Superseded"])

        open_view(page, "Timeline")
        expect(main.locator("h2")).to_have_text(["June 2025", "May 2025", "January 2025"])

        open_view(page, "Entities")
        click(page, "Tartu", "button")
        expect(page.locator(".entity .said")).to_have_text(["I live in Tartu"])
        page.get_by_role("button", name="Mirela").press("Enter")
        expect(page.locator(".entity .said")).to_contain_text(["Volta Labs"])

        open_view(page, "Recall")
        page.get_by_label("Query").fill("Where does Mirela work?")
        page.keyboard.press("Enter")
        best = page.locator(".result").first
        for shown in ("Volta Labs", "Keyword#1", "Relevance"):
            expect(best).to_contain_text(shown)
        expect(best.locator(".bar").first).to_be_visible()

        ida.retain_batch("ida", [{"content": f"note {n}"} for n in range(listing.PAGE)])
        open_view(page, "Timeline")
        click(page, "Show more", "button")
        expect(page.locator("a.row").nth(listing.PAGE)).to_be_focused()

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_approve_correct_and_forget_change_the_store(ida, visit):
    with serve(ida) as server:
        page = visit(server, "review", bank="ida")
        click(page, "Approve", "button")
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        assert "The shop opens at nine" in texts(ida, status="current")

        open_view(page, "Networks")
        click(page, "The shop opens at nine")
        click(page, "Correct", "button")
        page.get_by_label("Corrected text").fill("The shop opens at ten")
        click(page, "Save", "button")
        expect(page.locator("h1")).to_have_text("The shop opens at ten")

        for choice in ("Cancel", "Archive"):
            assert "The shop opens at ten" in texts(ida, status="current")
            click(page, "Forget", "button")
            click(page, choice, "button")
        click(page, "Restore", "button")
        expect(page.locator(".subject .badge")).to_have_text("Current")

        click(page, "Forget", "button")
        click(page, "Erase for good", "button")
        expect(page.locator("h1")).to_have_text("Networks")
        assert not [text for text in texts(ida) if "shop" in text]


def test_a_job_is_retried_and_its_cost_shown(open_memory, visit):
    reply = Completion(text='{"facts": []}', usage=Usage(calls=1, input_tokens=900, cost=0.0125))
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=ScriptedLLM(reply))
    job = memory.retain("ida", "The roof of the shed is rotten").operation_id
    assert memory.operations.cancel("ida", job).status == "cancelled"
    with serve(memory) as server:
        page = visit(server, "jobs", bank="ida")
        click(page, "Retry", "button")
        expect(page.get_by_role("status")).to_have_text("Queued again.")
        memory.flush()
        click(page, "Refresh", "button")
        expect(page.locator(".job .badge")).to_have_text("Completed")
        expect(page.locator(".totals")).to_contain_text("$0.0125")


def test_jobs_that_wait_for_credit_are_announced(open_memory, visit):
    llm = ScriptedLLM(RuntimeError("Insufficient Balance"))
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=llm)
    memory.retain("ida", "The roof of the shed is rotten")
    work_until(memory, lambda: not memory.banks.health("ida").ok)
    with serve(memory) as server:
        page = visit(server)
        click(page, "Jobs paused")
        expect(page.locator(".paused")).to_contain_text("has no credit left")


def test_stored_markup_shows_as_text(quick, visit):
    bank, text = f"../a?b#c&{MARKUP}", f"I like {MARKUP}"
    quick.retain(bank, text, speaker=MARKUP, entities=[MARKUP], tags=[MARKUP], metadata={MARKUP: MARKUP})
    quick.flush()
    quick.mental_models.create(bank, MARKUP, text)

    def shows(selector, wanted):
        expect(page.locator(selector).filter(has_text=wanted).first).to_be_visible()
        assert page.locator("main img, main script, nav img, dialog img").count() == 0

    with serve(quick) as server:
        page = visit(server)
        shows(".bank h2", bank)
        page.locator(".bank").click()
        shows(".said", text)
        shows(".bank-name", bank)
        click(page, "Mental models")
        shows(".model h2", MARKUP)
        open_view(page, "Entities")
        page.get_by_role("button", name=MARKUP).press("Enter")
        shows(".entity h2", MARKUP)
        open_view(page, "Recall")
        page.get_by_label("Query").fill(text)
        page.keyboard.press("Enter")
        shows(".result", text)
        open_view(page, "Timeline")
        page.locator("a.row").click()
        shows("h1", text)
        click(page, "Forget", "button")
        shows("dialog", text)


def test_the_key_is_asked_for_and_kept_for_the_tab_only(quick, visit):
    with serve(quick, api_key="open-sesame") as server:
        page = visit(server)
        for key, outcome in [("wrong", "didn't accept that key"), ("open-sesame", "No banks yet")]:
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        page.reload()
        expect(page.get_by_text("No banks yet")).to_be_visible()
        expect(visit(server).get_by_label("API key")).to_be_visible()


def test_a_key_reaches_only_what_it_is_for(ida, tmp_path):
    keys = tmp_path / "keys.toml"
    limits = {"other": 'banks = ["bo"]', "scoped": 'agent_id = "a"', "reader": "read_only = true"}
    keys.write_text("".join(f'[[keys]]\nkey = "{key}"\n{limit}\n' for key, limit in limits.items()))
    reads = ["bank", "memories", "mental-models", "pending", "timeline", "operations", "graph", "memory"]
    writes = ["approve", "restore", "correct", "forget", "retry"]
    with serve(ida, keys_file=keys) as server, httpx.Client(base_url=server.url) as http:

        def call(key, route):
            method = "POST" if route in (*writes, "recall") else "GET"
            headers = {"Authorization": f"Bearer {key}"}
            return http.request(method, f"/inspector/api/{route}?bank_id=ida", headers=headers)

        for key, status in [("unknown", 401), ("other", 403), ("scoped", 403)]:
            assert {call(key, route).status_code for route in (*reads, *writes, "recall")} == {status}
        assert {call("reader", route).status_code for route in writes} == {403}
        assert call("reader", "bank").headers["Cache-Control"] == "no-store"
        assert call("other", "banks").json()["items"] == []
        assert call("scoped", "banks").status_code == 403
        assert "default-src 'none'" in http.get("/").headers["Content-Security-Policy"]
        assert http.get("/inspector/static/missing.js").status_code == 404
        schema = http.get("/openapi.json", headers={"Authorization": "Bearer reader"}).json()
        assert not [path for path in schema["paths"] if "inspector" in path]


@pytest.mark.parametrize(("search", "step"), [("", 1), ("EVEN", 2)])
def test_paging_gives_each_memory_once_newest_first(quick, monkeypatch, search, step):
    monkeypatch.setattr(listing, "_MOST_SCANNED", 45)
    notes = [f"Note {n} is {'odd' if n % 2 else 'even'}" for n in range(71)]
    quick.retain_batch("ida", [{"content": note} for note in notes])
    pages = [listing.newest_first(quick, "ida", "world", search, None)]
    quick.retain("ida", "A late note is even")
    while pages[-1]["next"]:
        pages.append(listing.newest_first(quick, "ida", "world", search, pages[-1]["next"]))
    assert len(pages) > 1
    assert [memory.text for page in pages for memory in page["items"]] == notes[::-step]
