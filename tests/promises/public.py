"""The public Python names, as far as we define them: nothing that a framework's base class brings."""

import ast
import dataclasses
import functools
import inspect
import textwrap
from importlib import import_module

from hindsight_core import Hindsight
from hindsight_core.resources.base import Resource
from hindsight_core.testing import HashEmbedder

PACKAGES = ("hindsight_core", "langchain_hindsight", "langgraph_hindsight", "llamaindex_hindsight")
MODULES = (PACKAGES[0], "hindsight_core.testing", "hindsight_core.server", *PACKAGES[1:])
_SPECIAL = {"__add__", "__call__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
_PYDANTIC = {"model_config", "model_post_init"}


def exports(module_name):
    module = import_module(module_name)
    return {name: getattr(module, name) for name in sorted(module.__all__)}


def open_memory():
    return Hindsight(":memory:", llm=False, embedder=HashEmbedder(), reranker=None)


def nouns():
    """The classes behind `memory.banks` and its like. Their own names are private."""
    with open_memory() as memory:
        return {
            name: type(noun)
            for name, noun in vars(memory).items()
            if isinstance(noun, Resource) and not name.startswith("_")
        }


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in PACKAGES


@functools.cache
def source_of(thing):
    """The syntax tree says what we wrote, where the object also shows what a metaclass has added."""
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _lineage(cls):
    return [base for base in reversed(cls.__mro__) if is_ours(base)]


def methods(cls, inherited=True):
    """Functions, class methods and properties by name, in the order of the source."""
    found = {}
    for base in _lineage(cls) if inherited else [cls]:
        for node in source_of(base).body:
            name = (
                ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", "_")
            )
            member = vars(base).get(name)
            is_public = name in _SPECIAL or not (name.startswith("_") or name in _PYDANTIC)
            if is_public and (inspect.isroutine(member) or isinstance(member, property)):
                found[name] = member
    return found


def fields(cls, inherited=True):
    """Declared fields by name, each with its annotation as written."""
    return {
        node.target.id: ast.unparse(node.annotation)
        for base in (_lineage(cls) if inherited else [cls])
        for node in source_of(base).body
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_")
    }


def default_of(cls, field):
    """` = value`, or nothing for a field that must be given."""
    if dataclasses.is_dataclass(cls):
        declared = cls.__dataclass_fields__[field]
        value = declared.default
        if declared.default_factory is not dataclasses.MISSING:
            value = declared.default_factory()
        return "" if value is dataclasses.MISSING else f" = {value!r}"
    if not hasattr(cls, "model_fields"):
        return ""
    declared = cls.model_fields[field]
    return "" if declared.is_required() else f" = {declared.get_default(call_default_factory=True)!r}"


def constructor(cls):
    """The `__init__` that we wrote, if any."""
    for base in reversed(_lineage(cls)):
        if any(getattr(node, "name", None) == "__init__" for node in source_of(base).body):
            return vars(base)["__init__"]
    return None


def attributes(cls):
    """What the constructor sets on the instance."""
    nodes = ast.walk(source_of(init)) if (init := constructor(cls)) else ()
    stored = [x for x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)]
    return sorted({x.attr for x in stored if ast.unparse(x.value) == "self" and not x.attr.startswith("_")})


def function_of(member):
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)


def parameters(function):
    """Names, kinds and defaults, as in `(query, *, limit=None)`."""
    given = inspect.signature(function).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in given if x.name not in ("self", "cls")]
    return str(inspect.Signature(bare))
