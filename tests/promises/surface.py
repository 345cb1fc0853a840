"""Everything that users call by name, as text. `python -m tests.promises.surface` rewrites surface.txt."""

import inspect
import json
import os
import re
from importlib import import_module
from pathlib import Path
from unittest import mock

import httpx
import typer

from hindsight_core import Binding
from hindsight_core.cli.app import NAME, app
from hindsight_core.config import locate
from hindsight_core.models.settings import BankSettings
from hindsight_core.providers.llm import resolve_llm
from hindsight_core.server import serve
from tests.promises import public

SNAPSHOT = Path(__file__).with_name("surface.txt")
_PREFIX = "HINDSIGHT_MEMORY_"
_KEY = "a-key-for-the-snapshot"


def _function(name, member):
    function = public.function_of(member)
    if isinstance(member, property):
        return f"{name}: property"
    kinds = ["async"] * inspect.iscoroutinefunction(function)
    kinds += ["classmethod"] * isinstance(member, classmethod)
    return " ".join([name + public.parameters(function), *(f"[{kind}]" for kind in kinds)])


def _members(name, cls):
    if init := public.constructor(cls):
        yield from (f"{name}.{attribute}: attribute" for attribute in public.attributes(cls))
    for field in sorted(public.fields(cls)):
        # Where we wrote the constructor, it holds the defaults.
        yield f"{name}.{field}: field{'' if init else public.default_of(cls, field)}"
    yield from (_function(f"{name}.{x}", member) for x, member in sorted(public.methods(cls).items()))


def _names(module):
    exported = public.exports(module)
    for name, thing in exported.items():
        if not inspect.isclass(thing):
            yield _function(name, thing)
            continue
        bases = [
            base.__name__
            for base in thing.__mro__[1:]
            if base in exported.values() or base in (ValueError, LookupError, list)
        ]
        bases += _framework_bases(thing)
        yield f"class {name}" + (f"({', '.join(bases)})" if bases else "")
        if (init := public.constructor(thing)) and not issubclass(thing, Exception):
            yield name + public.parameters(init)
        yield from _members(name, thing)


def _framework_bases(cls):
    is_adapter = not cls.__module__.startswith("hindsight_core")
    return [base.__name__ for base in cls.__bases__ if is_adapter and not public.is_ours(base)]


def _commands(name, command):
    yield name
    for parameter in sorted(command.params, key=lambda x: x.opts[0] if x.opts[0].startswith("-") else ""):
        is_option = parameter.param_type_name == "option"
        words = ["/".join(parameter.opts + parameter.secondary_opts) if is_option else parameter.name.upper()]
        if is_option and not parameter.is_flag:
            words.append("VALUE")
        words += ["..."] * (parameter.multiple or parameter.nargs == -1)
        if parameter.required:
            words.append("(required)")
        elif parameter.default is not None and parameter.default is not False:
            words.append(f"= {getattr(parameter.default, 'value', parameter.default)}")
        yield f"{name} {' '.join(words)}"
    for word, under in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(f"{name} {word}", under)


def _arguments(schema, named=None, prefix="", within=()):
    """The fields of a JSON schema, nested ones too. `named` holds what its references point to."""
    if "$ref" in schema:
        if (name := schema["$ref"].rpartition("/")[2]) not in within:
            yield from _arguments(named[name], named, prefix, (*within, name))
        return
    for inner in [*schema.get("anyOf", ()), *schema.get("allOf", ()), schema.get("items") or {}]:
        if inner:
            yield from _arguments(inner, named, prefix, within)
    for name, field in sorted(schema.get("properties", {}).items()):
        yield _argument(prefix + name, field, name in schema.get("required", ()))
        yield from _arguments(field, named, f"{prefix}{name}.", within)


def _argument(name, schema, required):
    if required:
        return name
    return f"{name}?" if schema.get("default") is None else f"{name}={schema['default']!r}"


def _routes(http):
    document = http.get("/openapi.json").raise_for_status().json()
    for path, operations in sorted(document["paths"].items()):
        for method, operation in sorted(operations.items()):
            yield f"{method.upper()} {path}"
            asked = [x for x in operation.get("parameters", ()) if x["in"] == "query"]
            if query := sorted(_argument(x["name"], x["schema"], x["required"]) for x in asked):
                yield f"    query: {', '.join(query)}"
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            if fields := list(_arguments(body.get("schema", {}), document["components"]["schemas"])):
                yield f"    body: {', '.join(dict.fromkeys(fields))}"


def _mcp_tools(http, path):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    reply = http.post(path, json=request, headers={"Accept": "application/json, text/event-stream"})
    tools = reply.raise_for_status().json()["result"]["tools"]
    return sorted(_tool(tool["name"], tool["inputSchema"]) for tool in tools)


def _tool(name, schema):
    return f"{name}({', '.join(_arguments(schema))})"


def _variables():
    """Those that the source spells out, and those with composed names, which show when they are read."""
    folders = [Path(import_module(package).__file__).parent for package in public.PACKAGES]
    source = " ".join(file.read_text(encoding="utf-8") for x in folders for file in x.rglob("*.py"))
    names = set(re.findall(rf"\b{_PREFIX}[A-Z_]*[A-Z]\b", source))
    read = type(os.environ).__getitem__

    def noting(environment, name):
        names.add(name)
        return read(environment, name)

    with mock.patch.object(type(os.environ), "__getitem__", noting), public.open_memory() as memory:
        locate(None)
        resolve_llm("openai/never-called")
        memory.retain("bank", "Text", tags=["tag"], metadata={"key": ["value"]})
        with serve(memory):
            pass
    return sorted(name for name in names if name.startswith(_PREFIX))


def _sections():
    for module in public.MODULES:
        yield module, _names(module)
    nouns = sorted(public.nouns().items())
    yield "Nouns", (x for name, cls in nouns for x in _members(f"memory.{name}", cls))
    settings = sorted(BankSettings().model_dump().items())
    yield "Bank settings", (f"{name} = {json.dumps(value)}" for name, value in settings)
    yield (
        "Options of the wrappers",
        sorted(inspect.signature(Binding).parameters.keys() - {"client", "bank_id"}),
    )
    yield "Command", _commands(NAME, typer.main.get_command(app))
    with (
        public.open_memory() as memory,
        serve(memory, api_key=_KEY) as server,
        httpx.Client(
            base_url=server.url, headers={"Authorization": f"Bearer {_KEY}"}, trust_env=False
        ) as http,
    ):
        yield "REST (`name?` is optional)", _routes(http)
        yield "MCP tools at /mcp", _mcp_tools(http, "/mcp")
        yield "MCP tools at /mcp/{bank_id}", _mcp_tools(http, "/mcp/bank")
        tools = Binding(memory).tools(allow_forget=True)
        yield "Agent tools", sorted(_tool(x.name, x.arguments.model_json_schema()) for x in tools)
    yield "Environment variables", _variables()


def render():
    head = "# The public surface. Rewrite with: python -m tests.promises.surface\n"
    return "\n".join([head, *("\n".join([f"## {title}", *lines, ""]) for title, lines in _sections())])


if __name__ == "__main__":
    SNAPSHOT.write_text(render(), encoding="utf-8", newline="\n")
