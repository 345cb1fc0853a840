"""Checks the hosted models that users are shown against the installed litellm's catalogue.

    python -m tests.promises.served_models

It fails if a model is unlisted or retires within 90 days, and otherwise rewrites `served_models.json`.
The tests read only that file, so neither the date nor another litellm can fail them.
"""

import json
import re
import sys
from datetime import date, timedelta
from importlib.metadata import version
from pathlib import Path

from hindsight_core.providers.llm.loading import load_litellm

ROOT = Path(__file__).parents[2]
RECORD = Path(__file__).with_suffix(".json")
NOTICE = timedelta(days=90)

_SHOWN = ("README.md", "compose.yaml", "docs/**/*.md", "examples/*.py", "core/**/*.py", "*_hindsight/**/*.py")
_FAMILIES = "gpt|claude|gemini|MiniMax|text-embedding|voyage|embed|mistral|deepseek|grok"
# A family's name and then a version, which tells "claude-haiku-4-5" from "claude-code".
_MODEL = re.compile(rf"(?<![\w.-])(?:[a-z_]+/){{0,2}}(?:{_FAMILIES})-(?:[a-z]+-)?[a-zA-Z]?\d(?:[\w.-]*\w)?")


def named_in(text):
    return set(_MODEL.findall(text))


def named_models():
    """Those in the docs, examples, docstrings and messages."""
    files = [file for pattern in _SHOWN for file in ROOT.glob(pattern)]
    return {model for file in files for model in named_in(file.read_text(encoding="utf-8"))}


def deprecation_dates(models, catalogue):
    """By model, its date or None. A model that the catalogue lacks is left out."""
    entries = {
        model: catalogue.get(model) or catalogue.get(model.partition("/")[2]) for model in sorted(models)
    }
    return {model: entry.get("deprecation_date") for model, entry in entries.items() if entry}


def problems(models, dates, today):
    """A line for each model that should not be shown on that day."""
    last_day = (today + NOTICE).isoformat()
    unlisted = [f"{model} is not listed" for model in sorted(models - dates.keys())]
    retiring = [model for model in sorted(models) if dates.get(model) and dates[model] <= last_day]
    return unlisted + [f"{model} retires on {dates[model]}" for model in retiring]


def main():
    models, today = named_models(), date.today()
    dates = deprecation_dates(models, load_litellm().model_cost)
    if found := problems(models, dates, today):
        sys.exit("\n".join(found))
    record = {"checked_on": today.isoformat(), "litellm": version("litellm"), "deprecation_dates": dates}
    RECORD.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
