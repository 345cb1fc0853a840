"""Parts of the graphs that the checkpoint tests run."""

from langgraph.graph import add_messages


def merge(messages, writes):
    for write in writes:
        messages = add_messages(messages, write)
    return messages
