import json
from datetime import date

from tests.promises.served_models import RECORD, deprecation_dates, named_in, named_models, problems


def test_every_model_that_users_are_shown_was_served_when_last_checked():
    record = json.loads(RECORD.read_text(encoding="utf-8"))
    found = problems(named_models(), record["deprecation_dates"], date.fromisoformat(record["checked_on"]))
    assert found == [], "run `python -m tests.promises.served_models`"


def test_the_check_finds_retiring_and_unlisted_models():
    text = (
        'Use "openai/gpt-1-mini", `gemini/gemini-2.0-pro` or openai:gpt-3. Not claude-code or claude-opus-9.'
    )
    catalogue = {
        "gpt-1-mini": {"deprecation_date": "2020-03-01"},
        "gemini/gemini-2.0-pro": {"deprecation_date": "2021-01-01"},
        "gpt-3": {"mode": "chat"},
    }
    models = named_in(text)
    assert problems(models, deprecation_dates(models, catalogue), date(2020, 1, 1)) == [
        "claude-opus-9 is not listed",
        "openai/gpt-1-mini retires on 2020-03-01",
    ]
