"""What a key may do, and the keys that a server knows. Every surface asks the same `Grant`."""

import hashlib
import hmac
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, StrictBool

from hindsight_core.config import KEY_VARIABLE
from hindsight_core.errors import AccessDeniedError, InvalidInputError
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import Scope
from hindsight_core.models.values import Id, Request, Strings


@dataclass(frozen=True)
class Grant:
    """What one caller may do. `Grant()` may do everything.

    With `tags` it sees only memories that have all of them, and with `agent_id` no other agent's
    private ones. Either makes it *scoped*, and both are put on whatever it retains.
    """

    banks: frozenset[str] | None = None
    agent_id: str | None = None
    tags: tuple[str, ...] = ()
    read_only: bool = False

    @property
    def is_scoped(self) -> bool:
        return self.agent_id is not None or bool(self.tags)

    def sees(self, bank_id: str) -> bool:
        return self.banks is None or bank_id in self.banks

    def moves_lessons_in(self, bank_id: str) -> bool:
        """Whether its feedback on a conversation may reach this other bank's lessons."""
        return self.sees(bank_id) and not self.tags

    def require(self, bank_id: str, *, write: bool = False, whole_bank: bool = False) -> None:
        """Raises AccessDeniedError unless the call is allowed. `whole_bank` calls need an unscoped key."""
        if not self.sees(bank_id):
            raise AccessDeniedError(f"this key is not for the bank {bank_id!r:.80}; use one that is")
        if write and self.read_only:
            raise AccessDeniedError("this key may only read; use one without read_only")
        if whole_bank and self.is_scoped:
            raise AccessDeniedError("this call covers the whole bank; use a key with no agent_id and no tags")

    def admits(self, memory: Memory) -> bool:
        """Whether the memory lies within the grant's banks and scope."""
        return self.sees(memory.bank_id) and self.covers(memory.tags, memory._private_to)

    def covers(self, tags: Iterable[str], private_to: str | None = None) -> bool:
        """Whether something with these tags, private to this agent if any, lies within the scope."""
        # A key that names no agent may act as any.
        scope = Scope(tags=self.tags, tags_match="all_strict", agent_id=self.agent_id or private_to)
        return scope.admits(set(tags), private_to)

    def scope(
        self, tags: Iterable[str] | None = None, tags_match: str = "any", agent_id: str | None = None
    ) -> dict[str, Any]:
        """Arguments for recall and reflect: the caller's, narrowed by the grant."""
        asked = Scope.of({"tags": tags, "tags_match": tags_match, "agent_id": agent_id})
        agent_id = self._agent(asked.agent_id)
        if not self.tags:
            given = None if asked.tags is None else list(asked.tags)
            return {"tags": given, "tags_match": asked.tags_match, "agent_id": agent_id}
        wanted = asked.tags or ()
        if asked.tags_match.startswith("any") and len(wanted) > 1:
            if not set(wanted) & set(self.tags):
                raise AccessDeniedError(
                    "this key is held to tags, which can't be combined with any of several others; "
                    'ask for one tag at a time, or use tags_match="all"'
                )
            wanted = ()  # every memory that the key sees already has one of them
        match = "exact" if asked.tags_match == "exact" and asked.tags is not None else "all_strict"
        return {"tags": [*dict.fromkeys((*self.tags, *wanted))], "tags_match": match, "agent_id": agent_id}

    def labels(self, tags: Iterable[str] | None = None, agent_id: str | None = None) -> dict[str, Any]:
        """`tags` and `agent_id` for retain, such that what is written lies within the scope."""
        asked = Scope.of({"tags": tags, "agent_id": agent_id})
        joined = [*dict.fromkeys((*(asked.tags or ()), *self.tags))]
        # None and [] differ: a repeated retain keeps the document's tags, or clears them.
        return {"tags": joined or (None if tags is None else []), "agent_id": self._agent(asked.agent_id)}

    def _agent(self, asked: str | None) -> str | None:
        if None not in (asked, self.agent_id) and asked != self.agent_id:
            raise AccessDeniedError(f"this key acts as the agent {self.agent_id!r}; leave agent_id out")
        return self.agent_id or asked


class _KeyEntry(Request):
    key: str
    banks: Strings | None = None
    agent_id: Id | None = None
    tags: Strings = ()
    read_only: StrictBool = False

    def grant(self) -> Grant:
        banks = None if self.banks is None else frozenset(self.banks)
        return Grant(banks, self.agent_id, self.tags, self.read_only)


class _KeysFile(Request):
    keys: list[_KeyEntry] = Field(min_length=1)


class Keys:
    """Bearer keys and their grants. False when there are none."""

    def __init__(self, grants: Mapping[str, Grant]) -> None:
        self._grants = [(_digest(key.encode()), grant) for key, grant in grants.items()]

    @classmethod
    def load(cls, api_key: str | None = None, keys_file: str | os.PathLike[str] | None = None) -> Self:
        """`api_key`, by default from the environment, may do everything."""
        api_key = os.environ.get(KEY_VARIABLE) if api_key is None else api_key
        pairs = [] if keys_file is None else _read(Path(keys_file).expanduser())
        if api_key is not None:
            # An empty key is most often a secret that failed to load, and must not open the server.
            pairs.append((_checked(api_key, f"api_key or {KEY_VARIABLE}"), Grant()))
        if len(dict(pairs)) < len(pairs):
            raise InvalidInputError("the same key is given twice; give each grant a key of its own")
        return cls(dict(pairs))

    def __bool__(self) -> bool:
        return bool(self._grants)

    def grant_for(self, key: bytes) -> Grant | None:
        """The key's grant, or None for an unknown key."""
        # Digests are of one length and all are compared, so the time taken says nothing about any key.
        digest = _digest(key)
        found = [grant for known, grant in self._grants if hmac.compare_digest(known, digest)]
        return found[0] if found else None


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _checked(key: object, where: str) -> str:
    if not isinstance(key, str) or not key or not all("!" <= letter <= "~" for letter in key):
        raise InvalidInputError(f"{where}: a key must be printable ASCII, with no spaces, and not empty")
    return key


def _read(path: Path) -> list[tuple[str, Grant]]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"the keys file {path} can't be read as TOML: {error}") from None
    try:
        entries = _KeysFile.of(content).keys
    except InvalidInputError as error:
        raise InvalidInputError(
            f"{path}: {str(error).partition('; use one of')[0]}; "
            f"each [[keys]] table takes {', '.join(_KeyEntry.model_fields)}"
        ) from None
    return [(_checked(entry.key, str(path)), entry.grant()) for entry in entries]
