"""A support agent makes a mistake for one customer, and is warned before it serves the next.

python learning_agent.py    # offline: a stand-in plays the model
"""

import json
import tempfile

from hindsight_core import Binding, Hindsight

cancelled = set()


def cancel(order):
    cancelled.add(order)
    return f"Cancelled {order}"


def refund(order):
    if order not in cancelled:
        return f"Error: order {order} must be cancelled before it can be refunded"
    return f"Refunded {order}"


TOOLS = {"cancel": cancel, "refund": refund}


def stand_in(block, results):
    """The next tool to call, or None. Like a model, it knows the rule only once it has read the error."""
    if any(result.startswith("Refunded") for result in results):
        return None
    knows_the_rule = any("must be cancelled" in text for text in [block, *results])
    has_cancelled = any(result.startswith("Cancelled") for result in results)
    return "cancel" if knows_the_rule and not has_cancelled else "refund"


def serve(binding, customer, message, order):
    """One turn: `context` before the model, and `remember` after it."""
    print(f"== {customer}: {message}")
    ticket = f"ticket-{order}"
    block = binding.context(customer, message, session_id=ticket, tools=TOOLS)
    print(block or "(memory has nothing to say)")

    turn, results = [{"role": "user", "content": message}], []
    while name := stand_in(block, results):
        results.append(TOOLS[name](order))
        print(f"  {name}({order}) -> {results[-1]}")
        function = {"name": name, "arguments": json.dumps({"order": order})}
        call = {"id": f"call-{len(results)}", "type": "function", "function": function}
        turn.append({"role": "assistant", "content": None, "tool_calls": [call]})
        turn.append({"role": "tool", "tool_call_id": call["id"], "content": results[-1]})
    turn.append({"role": "assistant", "content": "Your money is on its way."})
    binding.remember(customer, turn, session_id=ticket)


def main():
    with tempfile.TemporaryDirectory() as folder, Hindsight(folder) as memory:
        # Each customer has a bank. Only masked lessons go to the one that they share.
        binding = Binding(memory, lessons_bank="team")
        serve(binding, "Alice", "Please refund order A-1041.", "A-1041")
        serve(binding, "Bob", "The lamp arrived broken and I want my money back.", "B-2210")


if __name__ == "__main__":
    main()
