import pytest

from hindsight_core.extract.copies import locate
from tests.support.extractor import ScriptedExtractor

pytestmark = pytest.mark.both_back_ends


def fact_of(bank_with, said, fact, **options):
    bank = bank_with(ScriptedExtractor({said: [fact]}))
    bank.learn(said, **{"speaker": "Orla", **options})
    return next(iter(bank.facts), None), bank


def test_a_fact_inherits_from_its_passage_and_cites_it(bank_with):
    given = {
        "tags": ["home"],
        "metadata": {"page": 3},
        "source": "diary",
        "importance": 0.9,
        "session_id": "s",
    }
    given |= {"agent_id": "scribe", "visibility": "private", "expires_at": "2999-01-01"}
    reply = {"text": "Orla keeps bees", "quote": "i  KEEP bees"}
    fact, bank = fact_of(bank_with, "Well, I keep bees.", reply, **given)
    [passage] = bank.entries("passage")
    for name in (*given, "speaker", "role", "trust", "mentioned_at", "document_id"):
        assert getattr(fact, name) == getattr(passage, name)
    assert (fact.type, fact.kind, fact.names) == ("world", "semantic", ("Orla",))
    assert fact.links == (("supports", passage.id, "I keep bees"),)
    assert passage.extracted


def test_who_spoke_decides_the_network(bank_with):
    facts = {
        "I adopted a ferret": ["The user adopted a ferret"],
        "I rotated the logs": ["The logs were rotated"],
    }
    bank = bank_with(ScriptedExtractor(facts))
    bank.learn([{"role": role, "content": x} for role, x in zip(("user", "assistant"), facts, strict=True)])
    assert [(fact.type, fact.names) for fact in bank.facts] == [("world", ()), ("experience", ())]


@pytest.mark.parametrize(
    ("quote", "source", "found"),
    [
        ('she said "no"', "Then she\nsaid “no” twice", "she\nsaid “no"),
        ("我住在 北京", "你好，我住在北京。", "我住在北京"),
        ("STRASSE 4", "in der Straße 4", "Straße 4"),
        ("costs 5", "It costs 5,000", None),
        ("I can", "I can't swim", None),
        ("Ann", "Anna came", None),
        ("Ann", "Anna and Ann came", "Ann"),
        (" . ", "Yes. No.", None),
        ("I keep wasps", "I keep bees", None),
    ],
)
def test_a_quote_may_differ_only_in_space_case_and_quote_marks(quote, source, found):
    span = locate(quote, source)
    assert (span and source[slice(*span)]) == found


@pytest.mark.parametrize(
    ("said", "text", "reason"),
    [
        ("I met Anna in Ghent", "Orla met Ann in Ghent", "dropped_unknown_name"),
        ("The budget is 5000", "The budget is 8000", "dropped_unknown_number"),
        ("I don't eat pork", "Orla eats pork", "dropped_lost_negation"),
        ("I don't eat pork", {"text": "Orla eats pork", "quote": "eat pork"}, "dropped_lost_negation"),
        ("我不吃猪肉。", {"text": "Orla吃猪肉", "quote": "吃猪肉。"}, "dropped_lost_negation"),
        ("I keep bees", "", "dropped_malformed"),
    ],
)
def test_a_real_quote_does_not_save_a_false_fact(bank_with, said, text, reason):
    fact, bank = fact_of(bank_with, said, text)
    assert fact is None
    assert bank.counts == {reason: 1}


@pytest.mark.parametrize(
    ("said", "fact", "day"),
    [
        ("I rest today. The kiln cracked two days ago", {"when": "two days ago"}, "2025-06-09"),
        ("The kiln cracked two days ago", {"when": "2024-01-01"}, "2025-06-09"),
        ("I rest today. The kiln cracked", {"quote": "The kiln cracked"}, None),
        ("窑昨天裂了", {"text": "窑昨天裂了", "when": "昨天"}, "2025-06-10"),
    ],
)
def test_code_resolves_the_time_in_the_writers_zone(bank_with, said, fact, day):
    fact, _ = fact_of(
        bank_with, said, {"text": "The kiln cracked", **fact}, timestamp="2025-06-11T07:30+13:00"
    )
    assert (fact.occurred_start and fact.occurred_start.isoformat()) == (day and f"{day}T00:00:00+13:00")


def test_entities_and_relations_that_the_source_lacks_are_left_out(bank_with):
    relations = [{"subject": "Orla", "predicate": "works at", "object": x} for x in ("Norda", "Volta")]
    reply = {
        "text": "Orla works at Norda",
        "entities": ["Norda", "Volta", 7],
        "relations": [*relations, None],
    }
    fact, bank = fact_of(bank_with, "I work at Norda", reply)
    assert set(fact.names) == {"Orla", "Norda"}
    assert fact.relations == (("Orla", "works at", "Norda"),)
    assert (bank.counts["ignored_entities"], bank.counts["ignored_relations"]) == (1, 2)


@pytest.mark.parametrize(
    ("said", "alias", "name", "kept"),
    [
        ("Roberta goes by Bobbie", "Bobbie", "Roberta", True),
        ("Everyone calls me Olly", "Olly", "Orla", True),
        ("王小明又叫阿明", "阿明", "王小明", True),
        ("Jon met John", "Jon", "John", False),
        ("Ann Lee called", "Ann", "Ann Lee", False),
        ("Roberta is called often", "Bobbie", "Roberta", False),
    ],
)
def test_an_alias_needs_the_source_to_say_so(bank_with, said, alias, name, kept):
    fact, _ = fact_of(bank_with, said, {"aliases": [{"alias": alias, "name": name}]})
    assert fact.aliases == (((alias, name),) if kept else ())


def test_a_cause_is_the_fact_or_else_the_passage_that_gives_the_reason(bank_with):
    facts = {
        "The pump failed": ["The pump failed"],
        "So the cellar flooded": [{"text": "The cellar flooded", "because": "pump failed"}],
        "So the shop shut": [{"text": "The shop shut", "because": "It snowed"}],
    }
    bank = bank_with(ScriptedExtractor(facts))
    snow, *_ = bank.retain_all(["It snowed", *facts], session_id="s")
    bank.flush()
    pump, cellar, shop = bank.facts
    assert [x.linked("causes") for x in (pump, cellar, shop)] == [[], [pump.id], snow.memory_ids]
    assert len(pump.linked("borrows")) == 3
