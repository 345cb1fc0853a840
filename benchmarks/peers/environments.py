"""An environment from PyPI for each peer, and the settings that keep them all from reporting home."""

import subprocess
import sys
from pathlib import Path

TORCH = "torch==2.13.0"
# Chroma and LangGraph take any embedding function, so they get ours: a slower one would flatter us.
OUR_EMBEDDER = [
    "filelock",
    "huggingface-hub",
    "jsonschema",
    "onnx",
    "onnxruntime",
    "platformdirs",
    "pydantic",
    "PyStemmer",
    "safetensors",
    "SQLAlchemy<3",
    "tokenizers<1",
]
# Each inner list is one `pip install`. Torch goes first, so that nothing else picks its build.
INSTALLS = {
    "chroma": [["chromadb", *OUR_EMBEDDER]],
    "langgraph": [["langgraph", *OUR_EMBEDDER]],
    "mem0": [[TORCH], ["mem0ai[nlp]", "fastembed", "sentence-transformers"]],
    "vectorize": [[TORCH], ["hindsight-api-slim[local-ml,embedded-db]==1.2.0", "hindsight-client"]],
}
QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MEM0_TELEMETRY": "False",
    "OTEL_SDK_DISABLED": "true",
}


def python_for(peer: str, work: Path) -> Path:
    """The peer's interpreter, installed on first use. Ours is the one that runs this script."""
    if peer not in INSTALLS:
        return Path(sys.executable)
    folder = work / "environments" / peer
    python, receipt = folder / "bin" / "python", folder / "installed.txt"
    if not receipt.exists() or receipt.read_text() != repr(INSTALLS[peer]):
        print(f"installing {peer} in {folder}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for requirements in INSTALLS[peer]:
            # Loading a store compiles what is used, before any start is timed.
            subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *requirements], check=True)
        receipt.write_text(repr(INSTALLS[peer]))
    return python
