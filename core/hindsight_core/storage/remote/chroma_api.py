"""The few calls that we make of a Chroma server.

Chroma's own client sets no timeout, so a server that hangs would hang every recall with it.
"""

from typing import Any
from urllib.parse import quote

import httpx
import numpy as np

from hindsight_core.errors import InvalidInputError
from hindsight_core.ports import Floats
from hindsight_core.storage.database import UnavailableError
from hindsight_core.storage.search.vector_index import BATCH, HNSW

# Past this, scanning is the quicker way to an answer.
_QUICK = httpx.Timeout(1.0)
_SLOW = httpx.Timeout(20.0, connect=2.0)
_PARAMETERS = {"tenant": "default_tenant", "database": "default_database", "token": ""}
# Statuses that say nothing about the collection that was asked for.
_OF_THE_SERVER = (401, 403, 407, 408, 429, 502, 503, 504)


class ChromaDownError(UnavailableError):
    """The server can't be reached, or refuses us."""


class CollectionError(UnavailableError):
    """The server answers, but the collection is gone or broken."""


class ChromaApi:
    def __init__(self, url: str) -> None:
        address, given = _parsed(url)
        self.where = f"Chroma at {address.netloc.decode()}"
        tenant, database, token = (given.get(name) or default for name, default in _PARAMETERS.items())
        root = str(address.copy_with(query=None, fragment=None, userinfo=b"")).rstrip("/")
        tenant, database = quote(tenant, safe=""), quote(database, safe="")
        self._database = f"{root}/api/v2/tenants/{tenant}/databases/{database}"
        self._http = httpx.Client(
            # Loading the authorities takes time, and plain HTTP has no use for them.
            verify=address.scheme == "https",
            # Chroma Cloud reads the first, and a proxy usually the second.
            headers={"x-chroma-token": token, "authorization": f"Bearer {token}"} if token else None,
            auth=(address.username, address.password) if address.userinfo else None,
        )

    def check(self) -> None:
        """Raises ChromaDownError unless the server, the token, the tenant and the database are all there."""
        try:
            self._call("GET", "", timeout=httpx.Timeout(2.0))
        except CollectionError as error:
            raise ChromaDownError(f"{error}; check the URL's path, tenant and database") from error

    def create(self, name: str) -> str:
        """Returns the id, which unlike the name is never used again."""
        body = {"name": name, "configuration": {"hnsw": HNSW}, "get_or_create": True}
        return str(self._call("POST", "/collections", body)["id"])

    def drop(self, name: str) -> None:
        # Check the database first. A wrong one also answers 404, which would look like a successful deletion.
        self.check()
        self._call("DELETE", f"/collections/{name}", missing_ok=True)

    def count(self, collection: str) -> int:
        return int(self._call("GET", f"/collections/{collection}/count"))

    def upsert(self, collection: str, ids: list[str], vectors: list[Floats]) -> None:
        if ids:
            body = {"ids": ids, "embeddings": _listed(vectors)}
            self._call("POST", f"/collections/{collection}/upsert", body)

    def delete(self, collection: str, ids: list[str]) -> None:
        for start in range(0, len(ids), BATCH):
            self._call("POST", f"/collections/{collection}/delete", {"ids": ids[start : start + BATCH]})

    def nearest(self, collection: str, vector: Floats, count: int) -> list[str]:
        body = {"query_embeddings": _listed([vector]), "n_results": count, "include": []}
        return list(self._call("POST", f"/collections/{collection}/query", body, timeout=_QUICK)["ids"][0])

    def close(self) -> None:
        self._http.close()

    def _call(
        self,
        verb: str,
        path: str,
        body: object = None,
        *,
        timeout: httpx.Timeout = _SLOW,
        missing_ok: bool = False,
    ) -> Any:
        try:
            reply = self._http.request(verb, self._database + path, json=body, timeout=timeout)
            if reply.is_success:
                return reply.json()
        except (httpx.HTTPError, ValueError) as error:
            raise ChromaDownError(f"{self.where}: {type(error).__name__}: {error}") from error
        if missing_ok and reply.status_code == 404:
            return None
        kind = ChromaDownError if reply.status_code in _OF_THE_SERVER else CollectionError
        raise kind(f"{self.where} answered {reply.status_code}: {reply.text[:200].strip()}")


def _listed(vectors: list[Floats]) -> Any:
    # Rounded, since all the digits of a double would double the text and the time to write it.
    return np.array(vectors, float).round(7).tolist()


def _parsed(url: str) -> tuple[httpx.URL, dict[str, str]]:
    try:
        address = httpx.URL(url)
        # Not as a form, in which the "+" of a token would be a space.
        given = dict(httpx.QueryParams(address.query.replace(b"+", b"%2B")))
    except (httpx.InvalidURL, ValueError):
        address, given = httpx.URL(), {}
    token = given.get("token", "")
    is_plain = token.isascii() and token.isprintable() and token == token.strip()
    if not (address.scheme in ("http", "https") and address.host and is_plain) or given.keys() - _PARAMETERS:
        raise InvalidInputError(
            "chroma_url must look like http://host:8000 or https://host?tenant=NAME&database=NAME&token=KEY"
        )
    return address, given
