import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from hindsight_core.providers.llm.formats import strict_schema
from hindsight_core.providers.llm.replies import read_json

SCHEMA = {"type": "object", "properties": {"facts": {"type": "array"}}, "required": ["facts"]}
WRAPPINGS = [
    "@",
    "Sure, here it is:\n```json\n@\n```\nAnything else?",
    'The shape is {"facts": ["a long example of what a fact may be"]}.\n```\n@\n```',
    "As {name} said in [1], it's 5\" long: @ Done :-]",
    '<think>Perhaps {"facts": [1, 2 and a " too</think>\n@',
    'Perhaps {"facts": ["a long draft that was dropped"]}? No.</think>@',
    'Perhaps {"facts": [ no.</think>\n```json\n@```',
]
PIECES = [*'{}[]",:\\ \n1a', "```", "```json", "<think>", "</think>", ",]", ",}", "陶"]
awkward = st.lists(st.sampled_from(PIECES)).map("".join)
values = st.recursive(
    st.none() | st.integers() | awkward,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward, inner, max_size=3),
    max_leaves=6,
)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded
@given(values, st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_a_wrapping_never_changes_the_value(value, wrapping, indent):
    reply = {"facts": [value]}
    assert read_json(wrapping.replace("@", json.dumps(reply, indent=indent)), SCHEMA) == reply


@seeded
@given(awkward)
def test_any_text_gives_an_object_or_a_value_error(text):
    with suppress(ValueError):
        assert isinstance(read_json(text, SCHEMA), dict)


def test_a_part_of_unfinished_json_is_never_taken_for_the_whole():
    text = 'Here: {"facts": [{"names": [], "when": {}}, {"names": ["Ada"]}]}'
    for end in range(len(text)):
        with pytest.raises(ValueError):
            read_json(text[:end], SCHEMA)


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ('{"facts": ["a,]", "b",\n],}', ["a,]", "b"]),
        ('[{"quote": "a"}]', [{"quote": "a"}]),
        ("Nothing: []", []),
        ('[{"facts": [1]}]', [1]),
        ('{"facts": ["two\nlines"]}', ["two\nlines"]),
    ],
)
def test_small_slips_are_repaired(text, facts):
    assert read_json(text, SCHEMA) == {"facts": facts}


@pytest.mark.parametrize(
    "text", ["", "No.", "null", '{"facts": [NaN]}', "So {facts: [], x: 1}", '<think>{"facts": []}']
)
def test_the_rest_is_refused(text):
    with pytest.raises(ValueError):
        read_json(text, SCHEMA)


@pytest.mark.parametrize("piece", ["[", "{", '"', '\\"', "{ ", ", ", "```", "</think>", '{"a":', " "])
def test_a_model_stuck_in_a_loop_is_refused(piece):
    with pytest.raises(ValueError):
        read_json(piece * 100_000, SCHEMA)


def test_strict_mode_closes_every_object_and_requires_every_field():
    class Inner(BaseModel):
        default: str | None = None

    class Outer(BaseModel):
        inner: Inner
        names: list[str] = []

    strict = strict_schema(Outer.model_json_schema())
    assert (strict["required"], strict["additionalProperties"]) == (["inner", "names"], False)
    assert strict["$defs"]["Inner"]["required"] == ["default"]
    assert "default" not in strict["properties"]["names"]


@pytest.mark.parametrize("field", [{"type": "integer"}, {"type": ["object", "null"]}, {}, True])
def test_a_schema_that_strict_mode_would_change_is_not_made_strict(field):
    assert strict_schema({"type": "object", "properties": {"optional": field}}) is None
