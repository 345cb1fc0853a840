"""The inspector, clicked through in headless Chromium against the real server."""

import os
import re
import shutil
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from hindsight_core import Binding
from hindsight_core.models.records import Completion, Usage
from hindsight_core.server import serve
from hindsight_core.server.inspector import listing
from hindsight_core.server.inspector.data import data_router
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
    contexts, problems, requests, origins = {}, [], [], []
    expect.set_options(timeout=15_000)

    def open_(server, view="banks", zone="UTC", **args):
        if zone not in contexts:
            context = contexts[zone] = browser.new_context(timezone_id=zone, locale="en-US")
            context.set_default_timeout(15_000)
            context.on("weberror", lambda error: problems.append(str(error.error)))
            context.on("console", lambda message: message.type == "error" and problems.append(message.text))
            context.on("request", lambda request: requests.append(request.url))
        origins.append(f"{server.url}/")
        page = contexts[zone].new_page()
        page.goto(f"{server.url}/#{view}?{urlencode(args)}")
        return page

    yield open_
    ran = [page.evaluate("window.ran") for context in contexts.values() for page in context.pages]
    for context in contexts.values():
        context.close()
    assert not any(ran)
    # The browser itself logs the server's refusals of a key or of bad input, and its stopping.
    assert [x for x in problems if not re.search("status of (400|401|422)|ERR_CONNECTION_", x)] == []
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


def test_a_double_click_approves_one_write(ida, visit):
    ida.retain("ida", "The shop closes at five", trust="web")
    with serve(ida) as server:
        page = visit(server, "review", bank="ida")
        page.get_by_role("button", name="Approve").first.hover()
        page.mouse.down(), page.mouse.up()
        # The second write's button is now where the first one's was.
        expect(page.locator(".held")).to_have_count(1)
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)
        expect(page.locator("button:hover")).to_have_text("Approve")
        open_view(page, "Timeline")
        assert texts(ida, status="pending") == ["The shop closes at five"]


def test_the_bars_explain_why_a_memory_leads_the_one_that_it_superseded(ida, visit):
    with serve(ida) as server:
        page = visit(server, "recall", bank="ida", query="Do I live in Tartu?")
        expect(page.locator(".result .said")).to_contain_text(["I moved to Ghent", "I live in Tartu"])
        expect(page.locator(".result dt").first).to_have_text("Replaces result 2")
        bars = (result.locator("dd").all_inner_texts() for result in page.locator(".reasons > .bars").all())
        sums = [sum(float(bar.replace("\N{MINUS SIGN}", "-")) for bar in its) for its in bars]
        assert sums == pytest.approx(sorted(sums, reverse=True), abs=0.06)


def test_saving_a_memory_unchanged_does_nothing(quick, visit):
    (memory_id,) = quick.retain("ida", "The shed is red.\r\nIts door is green.").memory_ids
    with serve(quick) as server:
        page = visit(server, "memory", bank="ida", id=memory_id)
        click(page, "Correct", "button")
        click(page, "Save", "button")
        expect(page.locator("dialog")).to_have_count(0)
        assert page.get_by_role("status").inner_text() == ""
        assert "corrected" not in [step.event for step in quick.memories.history("ida", memory_id)]


def test_forgetting_a_belief_first_shows_all_that_goes_with_it(quick, visit):
    quick.retain("ida", "I live in Tartu. I work at Volta Labs.", speaker="Ida")
    quick.retain("ida", "I have a cat", speaker="Ida")
    quick.flush()
    before = texts(quick)
    with serve(quick) as server:
        page = visit(server, "networks", bank="ida", network="observation")
        click(page, "I live in Tartu")
        click(page, "Forget", "button")
        expect(page.locator(".going .said")).to_contain_text(["Tartu. I work at", "I work at Volta Labs"])
        shown = page.locator("dialog .said").all_inner_texts()
        assert texts(quick) == before
        click(page, "Erase for good", "button")
        expect(page.locator("h1")).to_have_text("Networks")
        quick.flush()
        assert sorted(shown + texts(quick)) == sorted(before)


@pytest.mark.parametrize(
    ("zone", "said"),
    [("Pacific/Auckland", "2025-03-04T23:30-08:00"), ("America/Los_Angeles", "2025-03-04T00:30+13:00")],
)
def test_a_day_is_the_same_in_every_view_and_as_of_includes_it(quick, visit, zone, said):
    quick.retain("ida", "I live in Tartu", speaker="Ida", timestamp=f"2025-01-10{said[10:]}")
    quick.retain("ida", "I moved to Ghent today", speaker="Ida", timestamp=said)
    quick.retain("ida", "Ghent is rainy", speaker="Ida", timestamp=f"2025-03-05T00:10{said[-6:]}")
    quick.flush()
    with serve(quick) as server:
        page = visit(server, "timeline", zone, bank="ida")
        expect(page.locator(".day h3")).to_have_text(["Mar 5", "Mar 4", "Jan 10"])
        click(page, "I moved to Ghent")
        expect(page.locator(".properties")).to_contain_text(
            re.compile(r"SaidMar 4, 2025.*HappenedMar 4, 2025S")
        )
        assert set(page.locator(".history time").all_inner_texts()) == {"Jan 10, 2025", "Mar 4, 2025"}

        open_view(page, "Prompt")
        page.get_by_label("Message").fill("When did I move to Ghent?")
        page.keyboard.press("Enter")
        expect(page.locator(".line code", has_text="I moved").first).to_contain_text("[2025-03-04 Tue]")

        open_view(page, "Recall")
        page.get_by_label("Query").fill("Ghent")
        page.get_by_label("As of").fill("2025-03-04")
        expect(page.locator(".result .said")).to_have_text(["I moved to Ghent today", "I live in Tartu"])
        expect(page.locator(".result time").first).to_have_text("Mar 4, 2025")
        page.get_by_label("As of").fill("2025-03-03")
        expect(page.locator(".result .said")).to_have_text(["I live in Tartu"])


def test_a_retry_that_needs_a_missing_llm_says_so_and_keeps_the_error(open_memory, visit, monkeypatch):
    monkeypatch.setattr("hindsight_core.runtime.worker._back_off", lambda _: 0)
    models = {"embedder": HashEmbedder(), "reranker": None}
    with open_memory(llm=ScriptedLLM(*[RuntimeError("the model fell over")] * 20), **models) as first:
        job = first.retain("ida", "The roof of the shed is rotten").operation_id
        work_until(first, lambda: first.operations.get("ida", job).status == "failed")
    memory = open_memory(**models)
    with serve(memory) as server:
        page = visit(server, "jobs", bank="ida")
        click(page, "Retry", "button")
        expect(page.get_by_role("alert")).to_contain_text("needs an LLM")
        click(page, "Refresh", "button")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(".job .badge")).to_have_text("Failed")
        expect(page.locator(".job")).to_contain_text("ScriptedLLM failed")


def test_search_finds_a_name_in_a_context_metadata_or_history(quick, visit):
    quick.retain("ida", "The call went well", context="a call with Zoë")
    quick.retain("ida", "The invoice is paid", metadata={"by": {"name": "Zoë"}})
    (memory_id,) = quick.retain("ida", "Zoë has the key").memory_ids
    quick.memories.update("ida", memory_id, text="A neighbour has the key")
    quick.retain("ida", "The shed is red")
    with serve(quick) as server:
        page = visit(server, "networks", bank="ida")
        page.get_by_label("Search world").fill("ZOË")
        places = [f"Found in its {place}" for place in ("history", "metadata", "context")]
        expect(page.locator("a.row strong")).to_have_text(places)
        expect(page.locator("a.row")).to_have_count(3)


@pytest.fixture
def known(open_memory):
    """A user with a profile, an earlier conversation, and lessons in her own bank and in a team's."""
    memory = open_memory(reranker=None)

    def tell(session, *messages, **options):
        Binding(memory, on_error="raise", **options).remember("ida", messages, session_id=session)

    def failing(tool, error):
        call = {"role": "assistant", "tool_calls": [{"id": "c", "name": tool, "args": {"day": "Monday"}}]}
        return call, {"role": "tool", "tool_call_id": "c", "content": f"Error: {error}"}

    tell("a", *failing("book_table", "a booking needs a phone number"))
    tell("b", *failing("pay", "a voucher cannot pay for a deposit"), lessons_bank="team")
    tell("c", {"role": "user", "content": "Please always answer in short sentences."})
    tell("d", {"role": "user", "content": "I'm allergic to peanuts. What is a good film for tonight?"})
    memory.retain("ida", "The restaurant Vesi is closed on Mondays.", source="guide")
    memory.directives.create("ida", "Prices", "Give prices in euros.")
    memory.flush()
    return memory


def test_the_prompt_is_the_very_block_of_an_agent_with_a_reason_for_each_line(known, visit):
    message, recalled = "Is the restaurant Vesi open on Monday?", []
    known.on("recall", recalled.append)
    with serve(known) as server:
        page = visit(server, "prompt", bank="ida", query=message, lessons_bank="team")
        reasons = {"euros": "A directive", "short sentences": "standing request", "peanuts": "In the profile"}
        reasons |= {
            "phone number": "lesson about book_table",
            "voucher": "about pay",
            "closed on": "Raised by",
        }
        for words, reason in reasons.items():
            expect(page.locator(".line", has_text=words).first.locator("p")).to_contain_text(reason)
        lines = page.locator(".line code").all_text_contents()
        assert page.locator(".line p").count() == sum(line.startswith("- ") for line in lines)
        assert recalled == []
        assert "\n".join(lines) == Binding(known, lessons_bank="team").context("ida", message)

        page.get_by_label("Tools").fill("pay, search")
        page.keyboard.press("Enter")
        expect(page.locator(".line", has_text="lesson about")).to_have_count(1)
        page.locator(".line", has_text="voucher").get_by_role("link").click()
        expect(page.locator(".bank-name")).to_contain_text("team")

        page = visit(server, "prompt", bank="ida", query="Where did we leave off last time?", profile="false")
        expect(page.locator(".line", has_text="good film")).to_contain_text("From the last conversation")


def test_a_line_of_the_profile_or_a_lesson_is_corrected_and_retired(known, visit):
    def block():
        known.flush()
        return Binding(known).context("ida", "hello")

    with serve(known) as server:
        for view, old, new in [("profile", "peanuts", "walnuts"), ("lessons", "phone number", "surname")]:
            page = visit(server, view, bank="ida")
            page.locator(".held", has_text=old).get_by_role("button", name="Correct").click()
            field = page.get_by_label("Corrected text")
            field.fill(field.input_value().replace(old, new))
            click(page, "Save", "button")
            card = page.locator(".held", has_text=new)
            card.get_by_role("link", name="Source").click()
            expect(page.locator("h1")).to_contain_text(new)
            assert new in block()
            assert old not in block()

            page.go_back()
            card.get_by_role("button", name="Retire").click()
            click(page, "Archive", "button")
            expect(card.get_by_role("button", name="Retire")).to_have_count(0)
            assert new not in block()
        click(page, "Restore", "button")
        expect(card.get_by_role("button", name="Retire")).to_be_visible()
        assert "surname" in block()
        # The line was one sentence of the passage, and its correction kept the other.
        assert "I'm allergic to walnuts. What is a good film for tonight?" in texts(known)


def test_settings_are_shown_and_only_the_changed_are_saved(ida, visit):
    with serve(ida) as server:
        page = visit(server, "settings", bank="ida")
        expect(page.get_by_label("review_trust")).to_have_value("web")
        assert set(page.locator(".setting span > code").all_inner_texts()) == set(
            ida.banks.get("ida").settings
        )
        before = ida.banks.update("ida", name="Set meanwhile").settings
        page.get_by_label("forget_requests").select_option("ignore")
        page.get_by_label("redact_personal_data").check()
        page.get_by_label("review_trust").fill("")
        page.get_by_label("summarize_every").fill("1")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("summarize_every")
        assert ida.banks.get("ida").settings == before

        page.get_by_label("summarize_every").fill("20")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("Saved.")
        changed = {"forget_requests": "ignore", "redact_personal_data": True, "summarize_every": 20}
        assert ida.banks.get("ida").settings == before | changed | {"review_trust": []}


def test_it_works_by_keyboard_alone_at_a_phones_width(known, visit):
    def press(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press(key)
        pytest.fail(f"the keyboard doesn't reach {target}")

    def fits():
        boxes = page.locator("html, dialog").all()
        return all(box.evaluate("box => box.scrollWidth <= box.clientWidth") for box in boxes)

    with serve(known) as server:
        page = visit(server, "prompt", bank="ida")
        page.set_viewport_size({"width": 360, "height": 640})
        expect(page.get_by_label("Message")).to_be_focused()
        page.keyboard.type("Vesi on Monday?\n")
        expect(page.locator(".block")).to_contain_text("closed on Mondays")
        for view in ("Settings", "Lessons", "Profile"):
            assert fits()
            press(page.locator("#nav").get_by_role("link", name=view), "Shift+Tab")
            expect(page.locator("h1")).to_have_text(view)
        retire = page.locator(".held", has_text="peanuts").get_by_role("button", name="Retire")
        press(retire)
        expect(page.locator("dialog")).to_contain_text("good film")
        assert fits()
        page.keyboard.press("Escape")
        expect(retire).to_be_focused()
        press(retire)
        press(page.get_by_role("button", name="Erase for good"))
        expect(retire).to_have_count(0)
        assert not [text for text in texts(known) if "peanuts" in text]


def test_stored_markup_shows_as_text(quick, visit):
    bank, text = f"../a?b#c&{MARKUP}", f"I like {MARKUP}"
    quick.retain(bank, text, speaker=MARKUP, entities=[MARKUP], tags=[MARKUP], metadata={MARKUP: MARKUP})
    quick.flush()
    quick.mental_models.create(bank, MARKUP, text)
    quick.feedback(bank, good=False, note=f"Never say {MARKUP}", query=MARKUP)
    quick.banks.update(bank, name=MARKUP, entity_labels=[{"key": MARKUP, "values": ["a"]}])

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
        open_view(page, "Prompt")
        page.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")
        shows(".line", text)
        open_view(page, "Profile")
        shows(".said", text)
        open_view(page, "Lessons")
        shows(".said", MARKUP)
        open_view(page, "Settings")
        shows(".setting", "<script>")
        open_view(page, "Timeline")
        page.locator("a.row").click()
        shows("h1", text)
        click(page, "Forget", "button")
        shows("dialog", text)
        shows("dialog .going", "<script>")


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
    reads += ["profile", "lessons", "preview", "settings"]
    writes = ["approve", "restore", "correct", "forget", "retry", "settings"]
    reads, writes = [f"GET {x}" for x in reads] + ["POST recall", "POST block"], [f"POST {x}" for x in writes]
    with serve(ida, keys_file=keys) as server, httpx.Client(base_url=server.url) as http:

        def call(key, route, bank="ida", **body):
            method, name = route.split()
            headers = {"Authorization": f"Bearer {key}"}
            return http.request(method, f"/inspector/api/{name}?bank_id={bank}", headers=headers, json=body)

        offered = {
            f"{method} {route.path[1:]}" for route in data_router(ida).routes for method in route.methods
        }
        assert offered == {*reads, *writes, "GET banks"}
        assert call("other", "POST block", "bo", query="Mirela").status_code == 200
        for through in ({"shared_banks": ["ida"]}, {"lessons_bank": "ida"}):
            assert call("other", "POST block", "bo", query="Mirela", **through).status_code == 403
            assert call("reader", "POST block", "bo", query="Mirela", **through).status_code == 200

        for key, status in [("unknown", 401), ("other", 403), ("scoped", 403)]:
            assert {call(key, route).status_code for route in (*reads, *writes)} == {status}
        assert {call("reader", route).status_code for route in writes} == {403}
        assert call("reader", "GET bank").headers["Cache-Control"] == "no-store"
        assert call("other", "GET banks").json()["items"] == []
        assert call("scoped", "GET banks").status_code == 403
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
    assert [memory["text"] for page in pages for memory in page["items"]] == notes[::-step]
