import datetime
import ipaddress
import logging
import signal
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hindsight_core import InvalidInputError
from hindsight_core.storage.remote.chroma_api import ChromaApi
from tests.support.servers import run_sql

TREES = [{"content": f"Tree {n} in row {n % 7} bears plums", "document_id": f"t{n}"} for n in range(300)]


def served_by(memory):
    trace = memory.recall("b", "Tree 17 in row 3", trace=True, budget="low").trace
    return {engine for engine, count in trace.arms["semantic"].served_by.items() if count}


def ids_of(results):
    return {memory_id for result in results for memory_id in result.memory_ids}


@pytest.fixture
def held(chroma, urls):
    return lambda: set().union(*chroma.contents(urls["chroma_url"]).values())


def test_one_node_indexes_and_all_search(node, chroma, urls):
    one, two = node(), node()
    ids = ids_of(one.retain_batch("b", TREES))
    assert not one.flush()
    ((epoch,),) = run_sql(urls["database_url"], "SELECT epoch FROM banks")
    assert chroma.contents(urls["chroma_url"]) == {f"hindsight-{epoch}-0": ids}
    assert served_by(two) == {"chroma"}
    assert two.banks.health("b").findings == []


def test_a_collection_is_left_to_the_node_that_holds_its_lease(node, urls, held):
    memory = node()
    first = ids_of([memory.retain("b", "Plums")])
    memory.flush()
    run_sql(urls["database_url"], "UPDATE collections SET lease = 'other', leased_until = 9e18")
    second = ids_of([memory.retain("b", "Pears")])
    assert memory.flush(1)
    assert held() == first
    run_sql(urls["database_url"], "UPDATE collections SET leased_until = 1")
    assert not memory.flush()
    assert held() == first | second


def test_erasure_reaches_the_server_and_other_nodes(node, chroma, urls, held, eventually):
    one, two = node(), node()
    results = one.retain_batch("b", TREES)
    one.flush()
    assert served_by(two) == {"chroma"}
    before = chroma.contents(urls["chroma_url"]).keys()
    one.forget("b", document_id="t17")
    assert not one.flush()
    assert held() == ids_of(results) - ids_of(results[17:18])
    assert not before & chroma.contents(urls["chroma_url"]).keys()
    # Unasked, so that an idle node keeps nothing of it in memory.
    banks = two._runtime.engine.indexes._banks
    eventually(lambda: results[17].memory_ids[0] not in banks["b"].table.row_of)
    two.banks.delete("b")
    assert not two.flush()
    assert chroma.contents(urls["chroma_url"]) == {}
    eventually(lambda: not one._runtime.engine.indexes.knows("b"))


@pytest.mark.parametrize("step", ["create", "upsert"])
def test_an_erasure_in_the_middle_of_a_batch_leaves_nothing(node, chroma, urls, monkeypatch, step):
    one, two, real, done = node(), node(), getattr(ChromaApi, step), []

    def erase_first(api, *arguments):
        if not done:
            done.append(two.banks.delete("b"))
            two._runtime.worker.flush(None, local_only=True)
        return real(api, *arguments)

    monkeypatch.setattr(two._runtime.engine.indexes.chroma, "want", lambda bank_id: None)
    monkeypatch.setattr(ChromaApi, step, erase_first)
    one.retain("b", "Plums")
    one.flush()
    assert done == [True]
    assert chroma.contents(urls["chroma_url"]) == {}


def test_while_it_is_down_recall_scans_and_an_erasure_waits(node, chroma, held, caplog, eventually):
    memory = node()
    results = memory.retain_batch("b", TREES)
    memory.flush()
    chroma.stop()
    try:
        assert served_by(memory) == {"scan"}
        new = memory.retain("b", "Pears")
        memory.forget("b", document_id="t17")
        assert memory.recall("b", "Pears")[0].text == "Pears"
        assert "t17" not in {x.document_id for x in memory.recall("b", TREES[17]["content"])}
        assert memory.flush(1)
    finally:
        chroma.start()
    eventually(lambda: not memory.flush())
    assert held() == ids_of([*results[:17], *results[18:], new])
    assert served_by(memory) == {"chroma"}
    assert len([x for x in caplog.records if x.levelno >= logging.WARNING]) == 1


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs a process that can be paused")
def test_a_server_that_hangs_does_not_hang_recall(node, chroma):
    memory = node()
    memory.retain_batch("b", TREES)
    memory.flush()
    chroma.process.send_signal(signal.SIGSTOP)
    try:
        assert served_by(memory) == {"scan"}
    finally:
        chroma.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("loss", ["collection", "vectors"])
def test_what_the_server_has_lost_is_indexed_again(node, chroma, urls, held, loss):
    first = node()
    ids = ids_of(first.retain_batch("b", TREES))
    first.flush()
    first.close()
    ((name, chroma_id),) = run_sql(
        urls["database_url"], "SELECT 'hindsight-' || epoch || '-0', chroma_id FROM collections"
    )
    api = ChromaApi(urls["chroma_url"])
    api.drop(name) if loss == "collection" else api.delete(chroma_id, list(ids)[:50])
    api.close()
    memory = node()
    assert memory.recall("b", TREES[17]["content"])[0].document_id == "t17"
    memory.flush()
    assert held() == ids
    assert served_by(memory) == {"chroma"}


@pytest.mark.parametrize("lacking", ["no url", "another database"])
def test_a_node_that_cannot_reach_the_collection_does_not_finish_its_erasure(node, chroma, held, lacking):
    whole = node()
    whole.retain("b", "Plums")
    whole.flush()
    whole.close()
    partial = node(chroma_url=False if lacking == "no url" else f"{chroma.url}?database=absent")
    assert partial.recall("b", "Plums")
    partial.banks.delete("b")
    assert partial.flush(1)
    partial.close()
    assert held()
    assert not node().flush()
    assert not held()


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://x", "http://x?key=hunter2", "http://x?token=é"])
def test_a_bad_url_is_refused(node, url):
    with pytest.raises(InvalidInputError, match="chroma_url must look like"):
        node(chroma_url=url)


@pytest.fixture
def guarded(chroma, tmp_path, monkeypatch):
    """The URL of a proxy before Chroma, with TLS, a path of its own and a token."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = httpx.Response(403)
            if (self.headers["authorization"], self.headers["x-chroma-token"]) == ("Bearer a+b/c", "a+b/c"):
                url, kind = chroma.url + self.path.removeprefix("/chroma"), "application/json"
                reply = httpx.request(self.command, url, content=body, headers={"content-type": kind})
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, file = serialization.Encoding.PEM, tmp_path / "proxy.pem"
    file.write_bytes(
        draft.add_extension(address, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/chroma"
        server.shutdown()


def test_tls_token_tenant_and_database_are_passed_on(guarded, node, chroma, caplog):
    chroma.call("POST", "/tenants", {"name": "acme"})
    chroma.call("POST", "/tenants/acme/databases", {"name": "prod"})
    refused = node(chroma_url=f"{guarded}?tenant=acme&database=prod&token=hunter2")
    refused.retain_batch("b", TREES[:30])
    refused.flush()
    assert served_by(refused) == {"scan"}
    assert "403" in caplog.text and "hunter2" not in caplog.text
    refused.close()
    memory = node(chroma_url=f"{guarded}?tenant=acme&database=prod&token=a+b/c")
    served_by(memory)
    memory.flush()
    assert served_by(memory) == {"chroma"}
    assert len(chroma.call("GET", "/tenants/acme/databases/prod/collections")) == 1
