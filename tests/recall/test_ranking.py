import numpy as np
import pytest

from hindsight_core.testing import HashEmbedder

CHATTER = [
    "The boiler was serviced and the engineer left a note.",
    "We should repaint the hallway before winter.",
    "The build failed with an error again this morning.",
    "I upgraded the compiler and the version number changed.",
    "Lunch was a cheese sandwich.",
    "My neighbour has a new puppy.",
]


def texts(result):
    return [memory.text for memory in result]


def notes(*contents, **shared):
    return [{"content": content, **shared} for content in contents]


@pytest.mark.parametrize("embedder", [None, HashEmbedder()], ids=["default", "custom"])
@pytest.mark.parametrize("budget", ["low", "mid"])
def test_an_exact_rare_keyword_comes_first(open_memory, embedder, budget):
    wanted = {
        "ERR-4471": "Saw ERR-4471 once, while the kettle was on and everyone was out at the long lunch.",
        "what was the error ERR-9020 in the build?": "Someone mentioned ERR-9020.",
        "v2.3.1": "Pinned v2.3.1 for now.",
        "C++": "Tomas writes C++ at work.",
        "陶艺": "我周末在苏州学陶艺",
        "盆栽": "祖父は毎朝盆栽に水をやります",
        "도자기": "주말마다 도자기를 배워요",
        "Zibbet": "Zibbet chewed a slipper.",
    }
    near_misses = ["The error is ERR-4417.", "ERR-4472 broke the build.", "v2.3.10 is out.", "v2.1.3 is out."]
    near_misses += [
        "I write C and C#.",
        "我周末在家看艺术电影",
        "毎朝コーヒーを飲みます",
        "주말마다 자기 전에 책을 읽어요",
    ]
    memory = open_memory(embedder=embedder)
    memory.retain_batch("b", notes(*CHATTER, *near_misses, *wanted.values(), session_id="one"))
    for query, text in wanted.items():
        assert memory.recall("b", query, budget=budget)[0].text.startswith(text), query


@pytest.mark.parametrize("query", ['"', "a AND (", "the", "?", "🙂", "word " * 5000, "\0"])
def test_an_odd_query_is_ordinary_text(quick, query):
    quick.retain_batch("b", notes(*CHATTER))
    assert all(0 <= memory.score <= 1 for memory in quick.recall("b", query, trace=True))


def test_an_answer_is_found_by_the_question_before_it(memory):
    memory.retain_batch("b", notes(*CHATTER * 3, speaker="Ben"))
    memory.retain("b", "What was the name of your first school?", speaker="Ben", session_id="s")
    memory.retain("b", "Saint Brigid's, up on the hill.", speaker="Ana", session_id="s")
    assert "Ana" in [x.speaker for x in memory.recall("b", "What was Ana's first school?", limit=2)]


def test_the_named_speaker_comes_first(memory):
    memory.retain("b", "My favourite fruit is mango.", speaker="Ana")
    memory.retain("b", "My favourite fruit is plum.", speaker="Will")
    for name in ("Ana", "Will"):
        assert memory.recall("b", f"What is {name}'s favourite fruit?")[0].speaker == name


@pytest.mark.parametrize("budget", ["low", "mid"])
def test_the_assistants_replies_do_not_crowd_out_the_user(memory, budget):
    memory.retain("b", "I'm allergic to sesame.", role="user")
    for food in ("peanuts", "shellfish", "eggs", "milk", "soy", "wheat", "celery", "mustard"):
        reply = f"If you are allergic to {food}, read labels with care, as allergic reactions can be serious."
        memory.retain("b", reply, role="assistant")
    assert memory.recall("b", "What am I allergic to?", budget=budget)[0].text == "I'm allergic to sesame."


def test_a_date_in_the_query_finds_that_day(memory):
    for day, dish in enumerate(["risotto", "dal", "ramen", "goulash", "paella"], 1):
        memory.retain("b", f"I cooked {dish} today.", timestamp=f"2025-06-0{day}T19:00")
    found = memory.recall("b", "What did I cook yesterday?", query_timestamp="2025-06-04", trace=True)
    assert "ramen" in found[0].text
    assert found.trace.results[0].arms["temporal"] == 1


def test_hidden_memories_give_no_evidence(quick):
    for bank, hidden in (("with", ["Where is the spare key, Orla?"] * 3), ("without", ["Good morning."])):
        quick.retain_batch(bank, notes(*hidden, tags=["secret"], session_id="s"))
        quick.retain_batch(bank, notes("Under the mat.", "Orla lost a key.", tags=["open"], session_id="s"))
    scores = [
        {x.text: x.score for x in quick.recall(bank, "Orla's spare key", tags=["open"], trace=False)}
        for bank in ("with", "without")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_a_narrow_filter_returns_all_that_passes(quick):
    quick.retain_batch("b", notes(*(f"Tea number {n}" for n in range(500)), tags=["a"]))
    quick.retain_batch("b", notes(*(f"Coffee number {n}" for n in range(5)), tags=["b"]))
    assert len(quick.recall("b", "tea", tags=["b"], limit=5)) == 5
    assert len(quick.recall("b", "tea", tags=["c"], tags_match="any_strict")) == 0


def test_depth_follows_the_limit_and_the_token_budget(quick):
    quick.retain_batch("b", notes(*(f"Tea {n}" for n in range(600))))
    assert len(quick.recall("b", "tea", limit=400, max_tokens=100_000)) == 400
    assert len(quick.recall("b", "tea", max_tokens=100_000)) == 600
    filled = len(quick.recall("b", "tea"))
    assert filled == pytest.approx(4 * len(quick.recall("b", "tea", max_tokens=1024)), rel=0.1)


def test_repeats_do_not_use_up_the_results(quick):
    quick.retain_batch("b", notes(*["I like tea"] * 300, *CHATTER))
    found = quick.recall("b", "I like tea", limit=5, trace=True)
    assert len(set(texts(found))) == 5
    assert [x.score for x in found] == sorted((x.score for x in found), reverse=True)


def test_a_reopened_store_ranks_as_the_one_that_saw_the_changes(open_memory):
    first = open_memory(embedder=HashEmbedder(), reranker=None)
    for n, text in enumerate(["The boiler engineer has a puppy.", *CHATTER]):
        first.retain("b", text, document_id=f"d{n}", session_id="s")
    first.recall("b", "boiler")
    first.retain("b", "Nothing of note.", document_id="d0")
    second = open_memory(embedder=HashEmbedder(), reranker=None)
    one, other = ({x.id: x.score for x in m.recall("b", "Who serviced the boiler?")} for m in (first, second))
    assert list(one) == list(other)
    assert one == pytest.approx(other)


class Favouring:
    def __init__(self, word):
        self.word, self.counts = word, []

    def score(self, query, texts):
        self.counts.append(len(texts))
        return np.array([1e6 * (self.word in text) for text in texts])


def test_the_default_reranker_reads_only_the_rivals_of_the_best(memory):
    memory.retain_batch("b", notes("The boiler shows ERR-4471", *(f"Tea {n} is green" for n in range(30))))
    read = [memory.recall("b", query, trace=True).trace.reranked for query in ("ERR-4471", "green tea")]
    assert 1 == read[0] < read[1] <= 4
    assert memory.recall("b", "ERR-4471", budget="high", trace=True).trace.reranked == 31


def test_the_budget_decides_how_much_is_reranked(open_memory):
    reranker = Favouring("17")
    memory = open_memory(embedder=HashEmbedder(), reranker=reranker)
    memory.retain_batch("b", notes(*(f"Tea {n}" for n in range(80))))
    reranked = [
        memory.recall("b", "tea", budget=x, trace=True).trace.reranked for x in ("low", "mid", "high")
    ]
    assert reranked == [0, *reranker.counts]
    assert reranked[1] < reranked[2]


def test_the_reranker_settles_a_close_call(open_memory):
    reranker = Favouring("")
    memory = open_memory(embedder=HashEmbedder(), reranker=reranker)
    memory.retain_batch("b", notes("Green tea", "Black tea"))
    for reranker.word in ("Green", "Black"):
        assert memory.recall("b", "tea")[0].text.startswith(reranker.word)


def test_the_trace_accounts_for_each_result(memory):
    memory.retain_batch("b", notes(*CHATTER))
    memory.flush()
    assert memory.recall("b", "Who has a puppy?").trace is None
    found = memory.recall("b", "Who has a puppy?", trace=True)
    assert set(found.trace.arms) == {"semantic", "keyword", "graph", "temporal"}
    assert found.trace.arms["semantic"].served_by == {"chroma": len(CHATTER), "scan": 0}
    assert [x.id for x in found.trace.results] == [x.id for x in found]
    assert found.trace.results[0].arms == {"semantic": 1, "keyword": 1}
    for result in found.trace.results:
        assert sum(result.features.values()) == pytest.approx(result.relevance, abs=1e-3)


def test_the_reranker_reads_a_reply_with_its_question_unless_that_is_hidden(open_memory):
    class Listening:
        def score(self, query, texts):
            self.read = list(texts)
            return np.zeros(len(texts), np.float32)

    memory = open_memory(embedder=HashEmbedder(), reranker=(reranker := Listening()))
    memory.retain("b", "Nice. How long have you had the boat?", session_id="s", tags=["theirs"])
    memory.retain("b", "Since May", session_id="s", tags=["mine"])
    memory.recall("b", "boat")
    assert "How long have you had the boat? Since May" in reranker.read
    memory.recall("b", "boat", tags=["mine"])
    assert reranker.read == ["Since May"]
