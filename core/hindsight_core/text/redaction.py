"""Puts a label in the place of each secret, and on request of each personal datum."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.models.settings import BankSettings
from hindsight_core.text.secrets import MARK, PERSONAL, SECRET_NAME, SECRETS


@dataclass
class Redactor:
    """Counts, by label, what it has taken out."""

    secrets: bool = True
    personal_data: bool = False
    counts: Counter[str] = field(default_factory=Counter)

    def text(self, text: str) -> str:
        lowered = text.lower()
        for rule in SECRETS * self.secrets + PERSONAL * self.personal_data:
            text = rule.apply(text, lowered, self.counts)
        return text

    def value(self, value: Any, name: str = "") -> Any:
        """Any JSON value. A string under a name such as `password` goes whatever its form."""
        if isinstance(value, dict):
            return {key: self.value(item, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(self.value(item, name) for item in value)
        if not isinstance(value, str):
            return value
        if self.secrets and len(value) >= 6 and MARK not in value and SECRET_NAME.search(name):
            self.counts["secret"] += 1
            return f"{MARK}secret]"
        return self.text(value)


def redactor_for(settings: BankSettings) -> Redactor:
    """A redactor that takes out what the bank's settings ask for."""
    return Redactor(settings.redact_secrets, settings.redact_personal_data)
