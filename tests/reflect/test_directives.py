import pytest

from hindsight_core import InvalidInputError, NotFoundError

pytestmark = pytest.mark.both_back_ends


def test_directives_are_managed_per_bank(quick):
    rule = quick.directives.create("b", "Units", "Use kilometres", tags=["work"])
    assert quick.directives.get("b", rule.id) == rule and quick.banks.get("b")
    changed = quick.directives.update("b", rule.id, is_active=False, tags=[])
    assert (changed.content, changed.is_active, changed.tags) == ("Use kilometres", False, [])
    assert quick.directives.list("other") == [] and not quick.directives.delete("other", rule.id)
    assert quick.directives.delete("b", rule.id)
    with pytest.raises(NotFoundError):
        quick.directives.update("b", rule.id, name="Gone")
    with pytest.raises(InvalidInputError, match="content"):
        quick.directives.create("b", "Blank", " ")


def test_those_that_apply_come_in_order_of_priority(quick):
    always = quick.directives.create("b", "always", "A")
    work = quick.directives.create("b", "work", "B", tags=["work"], priority=5)
    home = quick.directives.create("b", "home", "C", tags=["home"])
    quick.directives.create("b", "off", "D", is_active=False)
    assert quick.directives.list("b", tags=["work"]) == [work, always]
    assert quick.directives.list("b", tags=[]) == [always]
    assert quick.directives.list("b", limit=2, offset=1) == [always, home]
    assert quick.reflect("b", "Anything?", tags=["work"]).trace.directives == [work.id, always.id]


def test_a_directive_is_never_dropped_to_make_room(scripted):
    memory, _ = scripted("{}", prompt_tokens=1000)
    memory.retain("b", "Orla keeps bees")
    memory.directives.create("b", "Long", "Be kind. " * 500)
    with pytest.raises(InvalidInputError, match="shorten the directives"):
        memory.reflect("b", "Who keeps bees?")
