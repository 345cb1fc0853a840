"""Schemathesis, over the served schema, finds no server error."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error

from tests.server.served import served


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
