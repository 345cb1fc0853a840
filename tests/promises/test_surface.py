import difflib
import inspect
import typing

import numpy as np
import pytest
from numpy.typing import NDArray

from hindsight_core import Completion, Query
from tests.promises import public, reference, surface


def changes(file, text):
    before = file.read_text(encoding="utf-8").splitlines()
    return "\n".join(difflib.unified_diff(before, text.splitlines(), "committed", "now", n=0, lineterm=""))


def test_the_public_surface_is_what_was_promised():
    if changed := changes(surface.SNAPSHOT, surface.render()):
        cure = "A released name must keep working. For an addition, run: python -m tests.promises.surface"
        pytest.fail(f"{changed}\n\n{cure}", pytrace=False)


def test_the_api_reference_is_current():
    if changed := changes(reference.PAGE, reference.render()):
        pytest.fail(f"{changed}\n\nRun: python -m tests.promises.reference", pytrace=False)


def classes_in(annotation):
    if inspect.isclass(annotation) and public.is_ours(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from classes_in(argument)


def test_whatever_the_core_returns_can_be_imported():
    exported = [x for module in public.MODULES[:3] for x in public.exports(module).values()]
    classes = [x for x in [*exported, *public.nouns().values()] if inspect.isclass(x)]
    functions = [public.function_of(member) for cls in classes for member in public.methods(cls).values()]
    functions += filter(inspect.isfunction, exported)
    # Some modules import these only for the type checker.
    late = {"np": np, "NDArray": NDArray, "Completion": Completion}
    returned = [typing.get_type_hints(function, localns=late).get("return") for function in functions]
    returned += [typing.get_type_hints(cls)[name] for cls in classes for name in public.fields(cls)]
    assert {cls for annotation in returned for cls in classes_in(annotation)} - set(exported) == set()


async def test_each_verb_has_an_async_twin_that_does_the_same(quick):
    kept = await quick.aretain("b", "Orla keeps bees")
    await quick.aretain_batch("b", [{"content": "Orla sells honey"}])
    assert not await quick.aflush()
    assert (await quick.arecall("b", "bees"))[0].text == "Orla keeps bees"
    assert "bees" in (await quick.areflect("b", "Who keeps bees?")).text
    assert await quick.acontext("b", "bees") == quick.context("b", "bees")
    assert await quick.aquery("b", Query()) == quick.query("b", Query())
    assert (await quick.asummarize("b", last_n=2)).evidence
    assert await quick.aforget("b", document_id=kept.document_id)
