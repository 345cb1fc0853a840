"""Schemathesis, over the served schema, finds no server error."""

import json

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error

from tests.server.served import BANKS, served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("fuzz")) as running:
        yield running


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_causes_a_server_error(server, mode):
    schema = schemathesis.openapi.from_dict(server.ask("admin", "GET", "/openapi.json").json())
    for operation in (result.ok() for result in schema.get_all_operations()):
        if operation.body or (mode == schemathesis.GenerationMode.POSITIVE):
            _fuzz(server, operation, mode)


def _fuzz(server, operation, mode):
    server.memory.retain("fuzz", "Ida lives in Ghent", document_id="0")

    @hypothesis.seed(8)
    @hypothesis.settings(
        max_examples=6 if operation.body else 2,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(mode), hypothesis.strategies.booleans())
    def attempt(case, is_unknown):
        # A random bank is mostly an unknown one, where little code runs.
        if not is_unknown and "bank_id" in (case.path_parameters or {}):
            case.path_parameters["bank_id"] = "fuzz"
        response = case.call(base_url=server.url, headers={"Authorization": "Bearer admin"})
        case.validate_response(response, checks=[not_a_server_error])

    attempt()


@pytest.mark.parametrize(
    "odd",
    ["\ud800", "\0", "", "9999-12-31T23:59:59-23:00", 10**30, float("nan"), [], [[]], {"a": {}}],
    ids=ascii,
)
def test_odd_values_in_valid_requests_cause_no_server_error(server, odd):
    """A short fuzz seldom gets past validation with every other field right."""

    def ask(verb, path, body=None):
        headers = {"Content-Type": "application/json"}
        reply = server.ask("admin", verb, f"{BANKS}/odd{path}", content=json.dumps(body), headers=headers)
        assert reply.status_code < 500, (path, body)

    for given in ({x: odd} for x in ("content", "tags", "timestamp", "document_id", "entities", "metadata")):
        ask("POST", "/memories", {"items": [{"content": "Ida draws"} | given]})
    for name in ("query", "tags", "query_timestamp", "max_tokens", "metadata"):
        ask("POST", "/memories/recall", {"query": "Ida", "trace": True, name: odd})
    for name in ("query", "response_schema"):
        ask("POST", "/reflect", {"query": "Ida", name: odd})
    for name in ("name", "disposition", "disposition_empathy", "entity_labels", "review_tags"):
        ask("PATCH", "/config", {"updates": {name: odd}})
    for name in ("name", "tags"):
        ask("POST", "/directives", {"name": "A", "content": "B", name: odd})
        ask("POST", "/mental-models", {"name": "A", "source_query": "Ida", name: odd})
    for path in ("/memories/list", "/documents", "/directives", "/mental-models?detail=full", "/config"):
        ask("GET", path)
