"""A store and an export in format 2: all that format 1 has, with a profile, lessons and feedback.

`python -m tests.promises.format_2` made them, and they are never made again.
"""

from pathlib import Path

from hindsight_core import Binding
from tests.promises import format_1

FILES = Path(__file__).with_name("format_2_files")
REQUEST, NOTE = "From now on, keep your answers short.", "Offer the courier before the post office"


def _fill(memory, clock):
    def turn(bank, *messages, **options):
        Binding(memory, on_error="raise", **options).remember(bank, messages, session_id="shop")
        memory.flush()

    for text in (REQUEST, "My dentist appointment is on Friday", "I cancelled my dentist appointment"):
        turn("alice", {"role": "user", "content": text}, speaker="Alice")
    call = {"id": "c", "name": "exchange", "args": {"payment": "VX-141"}}
    result = {"role": "tool", "tool_call_id": "c", "content": "Error: a voucher cannot pay for an exchange"}
    turn("carl", {"role": "assistant", "tool_calls": [call]}, result, lessons_bank="team")
    memory.feedback("alice", good=False, note=NOTE, query="how do I return a parcel")
    memory.feedback(
        "alice", good=True, memory_id=memory.retain("alice", "The shop shuts at six").memory_ids[0]
    )
    format_1._fill(memory, clock)


def make():
    format_1.make(FILES, 2, _fill)


if __name__ == "__main__":
    make()
