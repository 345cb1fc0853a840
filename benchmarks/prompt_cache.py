"""The share of a conversation's input that a provider's prompt cache could serve.

python benchmarks/prompt_cache.py LONGMEMEVAL_FOLDER

Thirty exchanges of the first history go through a wrapper, with the rest of it in the bank. A cache serves
whatever a request has in common with the start of the one before. Sizes are in characters.
"""

import json
import lzma
import sys
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

from hindsight_core import Hindsight, wrap_litellm
from hindsight_core.testing import HashEmbedder

TURNS = 30


def main() -> None:
    with lzma.open(Path(sys.argv[1], "fit.json.xz")) as file:
        said = [turn for session in json.load(file)[0]["haystack_sessions"] for turn in session]
    exchanges = [
        pair for pair in pairwise(said) if (pair[0]["role"], pair[1]["role"]) == ("user", "assistant")
    ]
    requests, messages = [], [{"role": "system", "content": "You are a helpful assistant."}]

    def completion(messages: list[dict[str, str]], reply: str) -> object:
        requests.append("".join(f"{message['role']}: {message['content']}\n" for message in messages))
        return {"choices": [{"message": {"content": reply}}]}

    with Hindsight(":memory:", embedder=HashEmbedder(), reranker=None) as memory:
        memory.retain("user", [turn for exchange in exchanges[TURNS:] for turn in exchange])
        wrapped = wrap_litellm(completion, bank_id="user", memory=memory, min_score=0)
        for question, answer in exchanges[:TURNS]:
            wrapped(messages=[*messages, question], reply=answer["content"])
            messages += [question, answer]
    served = sum(len(commonprefix(pair)) for pair in pairwise(requests))  # noqa: RUF071
    print(f"{100 * served / sum(map(len, requests)):.1f}% of the input repeats the request before")


if __name__ == "__main__":
    main()
