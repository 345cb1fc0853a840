import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest
from safetensors.numpy import load, save, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from hindsight_core.errors import ModelError
from hindsight_core.providers.local import LocalEmbedder, LocalReranker, build, cache, hub, source
from hindsight_core.providers.local.pins import PINS, Pin
from tests.support.model_hub import ModelHub

TEXTS = ["I moved to Ghent last week.", "The dog is afraid of the stairs.", "Rust compiles slowly."]
IMPORTS = "import os, sys\nfrom hindsight_core.providers.local import LocalEmbedder, LocalReranker\n"


def run(code, **environment):
    """Run code in a new process, which must succeed."""
    command = [sys.executable, "-c", IMPORTS + code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The folder of a one-layer BERT with random weights, and an empty cache to build it in."""
    monkeypatch.setenv("HINDSIGHT_MEMORY_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "tiny"
    folder.mkdir()
    pieces = ["<s>", "</s>", "<unk>", *"abc<>/s"]
    tokenizer = Tokenizer(models.Unigram([(piece, -float(i > 2)) for i, piece in enumerate(pieces)], 2))
    tokenizer.add_special_tokens(pieces[:3])
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config))
    random = np.random.default_rng(0)
    weights = {
        f"embeddings.{kind}_embeddings.weight": random.normal(size=(rows, 32))
        for kind, rows in (("word", len(pieces)), ("position", 512), ("token_type", 2))
    }
    layer = "encoder.layer.0"
    linear = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in [*linear, "attention.output.dense", "intermediate.dense", "output.dense"]:
        weights[f"{layer}.{name}.weight"] = random.normal(scale=0.1, size=(32, 32))
        weights[f"{layer}.{name}.bias"] = np.zeros(32)
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(32), f"{name}.LayerNorm.bias": np.zeros(32)}
    save_file(weights, folder / "model.safetensors")
    return folder


def embed_afresh(folder):
    """What a new process would compute."""
    embedder = LocalEmbedder(folder)
    cache._loaded.pop(embedder._source, None)
    return embedder.embed_query("abc")


def built_file(tiny, name):
    return next((tiny.parent / "cache").glob(f"models/*/built/{name}"))


def test_a_query_is_nearest_to_its_answer():
    embedder = LocalEmbedder()
    vectors = embedder.embed_passages(TEXTS)
    assert (vectors.dtype, vectors.shape) == (np.float32, (3, 384))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (vectors @ embedder.embed_query("Which city do I live in?")).argmax() == 0


def test_e5_embeds_queries_and_passages_differently():
    assert LocalEmbedder().embed_query(TEXTS[0]) @ LocalEmbedder().embed_passages(TEXTS)[0] < 0.99


def test_the_reranker_gives_the_scores_that_sentence_transformers_does():
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = LocalReranker().score("How many people live in Berlin?", texts)
    np.testing.assert_allclose(scores, [8.607, -4.320], atol=0.4)


def test_results_depend_neither_on_the_batch_nor_on_other_threads():
    together = LocalEmbedder().embed_passages(TEXTS * 4)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: LocalEmbedder().embed_passages([text]), TEXTS * 4))
    np.testing.assert_array_equal(together, np.vstack(alone))


def test_no_texts_give_no_rows():
    assert LocalEmbedder().embed_passages([]).shape == (0, 384)
    assert LocalReranker().score("q", []).shape == (0,)


@pytest.mark.parametrize(
    "text",
    ["", " ", "a\0b", "half \ud83d a pair", "word " * 2_000_000, "陶" * 3_000_000, "x" * 10_000_000],
    ids=["empty", "space", "nul", "surrogate", "many words", "many ideographs", "one huge word"],
)
def test_odd_text_is_ordinary_text(text):
    LocalEmbedder().embed_query("load"), LocalReranker().score("load", ["load"])
    start = time.process_time()
    assert np.linalg.norm(LocalEmbedder().embed_query(text)) == pytest.approx(1)
    assert np.isfinite(LocalReranker().score(text, [text, "short"])).all()
    assert time.process_time() - start < 3


def test_special_tokens_in_a_text_are_spelled_out():
    texts = ["a [SEP] b [CLS]", "a [ SEP ] b [ CLS ]"]
    np.testing.assert_array_equal(*LocalEmbedder().embed_passages(texts))
    np.testing.assert_array_equal(*LocalReranker().score("a", texts))


def test_special_pieces_of_a_unigram_vocabulary_are_spelled_out_too(tiny):
    np.testing.assert_array_equal(*LocalEmbedder(tiny).embed_passages(["a</s>", "a < / s >"]))


def test_names_load_nothing():
    heavy = "{'onnxruntime', 'onnx', 'tokenizers', 'huggingface_hub'}"
    run(f"LocalEmbedder('multilingual').name, LocalReranker().name\nassert not {heavy} & set(sys.modules)")


def test_a_cached_model_starts_silently_without_the_hub_or_a_trace_in_the_environment():
    LocalEmbedder().embed_query("build it")
    done = run(
        "before = dict(os.environ)\n"
        "LocalEmbedder().embed_query('a')\n"
        "assert not {'onnx', 'huggingface_hub'} & set(sys.modules)\n"
        "assert before == dict(os.environ)",
        HF_HUB_OFFLINE="1",
    )
    assert done.stdout + done.stderr == ""


def test_with_no_network_and_no_cache_the_error_says_how_to_supply_the_model(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        start = time.monotonic()
        done = run(
            "from hindsight_core.errors import ModelError\n"
            "try: LocalEmbedder().embed_query('a')\n"
            "except ModelError as error: print(error)",
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
            NO_PROXY="127.0.0.1",
            no_proxy="127.0.0.1",
            HF_HOME=str(tmp_path / "hf"),
            HF_HUB_CACHE=str(tmp_path / "hf" / "hub"),
            HINDSIGHT_MEMORY_CACHE=str(tmp_path / "cache"),
        )
    assert time.monotonic() - start < 15
    assert "intfloat/e5-small-v2" in done.stdout
    assert "embedder='FOLDER'" in done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_works_can_embed():
    LocalEmbedder().embed_query("build it")
    done = run(
        "import signal, threading, warnings\n"
        "from hindsight_core.providers.local import cache\n"
        "warnings.simplefilter('ignore', DeprecationWarning)\n"
        "embed = LocalEmbedder().embed_passages\n"
        "expected = embed(['a', 'b'])\n"
        "threading.Thread(target=embed, args=([str(n) for n in range(100)],)).start()\n"
        "cache._loading.acquire()\n"
        "if os.fork() == 0:\n"
        "    signal.alarm(30)\n"
        "    os._exit(int((embed(['a', 'b']) != expected).any()))\n"
        "assert os.wait()[1] == 0"
    )
    assert done.stdout + done.stderr == ""


def test_processes_that_build_at_once_agree(tiny):
    code = f"print(LocalEmbedder({str(tiny)!r}).embed_query('abc'))"
    with ThreadPoolExecutor(3) as pool:
        assert len({done.stdout for done in pool.map(run, [code] * 3)}) == 1


@pytest.mark.parametrize("name", ["model.onnx", "weights.bin", "tokenizer.json", "manifest.json"])
def test_a_damaged_build_is_rebuilt(tiny, name):
    expected = embed_afresh(tiny)
    path = built_file(tiny, name)
    damaged = path.read_bytes()[:-8] + b"damaged!"
    path.unlink()
    path.write_bytes(damaged)
    np.testing.assert_array_equal(embed_afresh(tiny), expected)
    assert path.read_bytes() != damaged


def test_a_build_that_disagrees_with_fp32_falls_back_to_it(tiny, monkeypatch):
    monkeypatch.setattr(build, "agrees", lambda *_: False)
    embed_afresh(tiny)
    assert json.loads(built_file(tiny, "manifest.json").read_text())["precision"] == "fp32"


def test_a_change_of_pooling_in_the_folder_is_followed(tiny):
    mean = embed_afresh(tiny)
    (tiny / "1_Pooling").mkdir()
    (tiny / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (tiny / "modules.json").write_text('[{"type": "models.Pooling", "path": "1_Pooling"}]')
    assert embed_afresh(tiny) @ mean < 0.95


def test_a_model_without_safetensors_runs_from_its_own_onnx_file(tiny):
    expected = embed_afresh(tiny)
    import onnx

    onnx.save(onnx.load(built_file(tiny, "model.onnx")), tiny / "model.onnx")
    (tiny / "model.safetensors").unlink()
    np.testing.assert_allclose(embed_afresh(tiny), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.safetensors", "cut short", "can't be loaded"),
        ("config.json", '{"model_type": "t5"}', "export"),
        ("modules.json", '[{"type": "models.Dense", "path": "2_Dense"}]', "Dense"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(tiny, name, content, cause):
    (tiny / name).write_text(content)
    with pytest.raises(ModelError, match=cause):
        embed_afresh(tiny)


def test_an_embedder_is_refused_as_a_reranker(tiny):
    with pytest.raises(ModelError, match="not a reranker"):
        LocalReranker(tiny).score("a", ["b"])


PINNED, LATER = "a" * 40, "b" * 40


@pytest.fixture
def published(tiny):
    """The tiny model's files at two commits, which differ in one tensor."""
    files = {
        name: (tiny / name).read_bytes() for name in ("config.json", "tokenizer.json", "model.safetensors")
    }
    weights = load(files["model.safetensors"])
    weights["embeddings.LayerNorm.bias"] = np.arange(32.0)
    return {PINNED: files, LATER: files | {"model.safetensors": save(weights)}}


@pytest.fixture
def model_hub(published):
    with ModelHub(published, main=LATER) as server:
        yield server


@pytest.fixture
def from_hub(model_hub, published, tmp_path):
    """Returns the vector that a new process gets from the hub's model, or else its error's message."""
    pin = Pin(PINNED, {name: sha256(content).hexdigest() for name, content in published[PINNED].items()})

    def embed(*, pin=pin, offline=False):
        pins = {"test/tiny": pin} if pin else {}
        done = run(
            "import json\n"
            "from hindsight_core.errors import ModelError\n"
            "from hindsight_core.providers.local.pins import PINS, Pin\n"
            f"PINS.update({pins!r})\n"
            "try: print(LocalEmbedder('test/tiny').embed_query('abc').tolist())\n"
            "except ModelError as error: print(json.dumps(str(error)))",
            HF_ENDPOINT=model_hub.url,
            HF_HUB_OFFLINE=str(int(offline)),
            HF_TOKEN="",
            HF_HOME=str(tmp_path / "hf"),
            HF_HUB_CACHE=str(tmp_path / "hf" / "hub"),
            NO_PROXY="127.0.0.1",
            no_proxy="127.0.0.1",
        )
        embed.warnings = done.stderr
        return json.loads(done.stdout)

    embed.pin = pin
    return embed


@pytest.fixture
def pinned_vector(tiny):
    return embed_afresh(tiny).tolist()


def delete_builds(tmp_path):
    """Returns how many there were. What remembers their downloads stays."""
    builds = list(tmp_path.glob("cache/models/*/built"))
    for built in builds:
        shutil.rmtree(built)
    return len(builds)


def test_every_default_model_is_pinned():
    assert set(PINS) == {
        source.DEFAULT_EMBEDDER,
        source.MULTILINGUAL_EMBEDDER,
        source.DEFAULT_RERANKER,
        source.SMALLER_RERANKER,
    }


@pytest.mark.parametrize("model", [LocalEmbedder, LocalReranker])
def test_the_real_models_match_their_pins(model, tmp_path):
    folder = hub.fetch(model()._source, tmp_path / "receipt")
    expected = PINS[model().name].digests
    assert {name: sha256((folder / name).read_bytes()).hexdigest() for name in expected} == expected


def test_a_pinned_model_is_the_same_after_main_has_moved_on(from_hub, pinned_vector, tmp_path):
    assert from_hub() == pinned_vector
    assert from_hub.warnings == ""
    # The hub's cache alone is enough to build it again.
    shutil.rmtree(tmp_path / "cache")
    assert from_hub(offline=True) == pinned_vector


def test_a_model_with_no_pin_comes_from_main(from_hub, pinned_vector):
    vector = from_hub(pin=None)
    assert len(vector) == len(pinned_vector)
    assert vector != pinned_vector


@pytest.mark.parametrize(("refusal", "lists_any"), [(404, False), (403, False), (404, True), (403, True)])
def test_a_mirror_of_main_alone_serves_if_its_files_are_the_pinned_ones(
    from_hub, model_hub, published, pinned_vector, tmp_path, refusal, lists_any
):
    model_hub.commits = {LATER: published[PINNED]}
    model_hub.refusal, model_hub.lists_any_revision = refusal, lists_any
    assert from_hub() == pinned_vector
    assert delete_builds(tmp_path)
    assert from_hub(offline=True) == pinned_vector


@pytest.mark.parametrize("under_any_name", [False, True], ids=["main alone", "main as the pinned commit"])
def test_other_weights_from_a_mirror_are_refused_and_not_used_later(
    from_hub, model_hub, published, pinned_vector, under_any_name
):
    model_hub.commits = dict.fromkeys([LATER, PINNED] if under_any_name else [LATER], published[LATER])
    message = from_hub()
    assert "another model.safetensors" in message
    assert f"--revision {PINNED}" in message
    assert "can't be downloaded" in from_hub(offline=True)
    model_hub.commits = published
    assert from_hub() == pinned_vector


def test_a_model_downloaded_before_it_was_pinned_stays_as_it_was(from_hub, model_hub, tmp_path):
    before = from_hub(pin=None)
    model_hub.requests.clear()
    assert from_hub() == before
    assert delete_builds(tmp_path)
    assert from_hub() == before
    assert model_hub.requests == []

    shutil.rmtree(tmp_path / "cache")
    assert from_hub(offline=True) == before
    assert "pinned revision" in from_hub.warnings


def test_the_pinned_files_are_not_downloaded_again_for_another_commit(from_hub, model_hub, tmp_path):
    model_hub.main = PINNED
    before = from_hub(pin=None)
    shutil.rmtree(tmp_path / "cache")
    model_hub.requests.clear()
    assert from_hub(pin=replace(from_hub.pin, revision="c" * 40)) == before
    assert model_hub.requests == []
