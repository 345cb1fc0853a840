"""A test's own store behind a real server, and reached through `connect`."""

from contextlib import ExitStack

from hindsight_core import connect
from hindsight_core.server import serve

KEY = "a-key-for-tests"


class _Current:
    """Stands for whichever store is being served, so that one server does for many tests."""

    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        return getattr(self.store, name)


class Servers(ExitStack):
    """As many as there are stores open at once."""

    def __init__(self):
        super().__init__()
        self._free = []

    def client_of(self, store):
        """Closing the client closes the store too."""
        current, url = self._free.pop() if self._free else self._start(store)
        current.store = store
        client = connect(url, api_key=KEY, timeout=120)
        disconnect = client.close

        def close():
            disconnect()
            store.close()
            if current.store is store:
                current.store = None
                self._free.append((current, url))

        # Tests watch the store and cause its faults through these two, which no request reaches.
        vars(client).update(close=close, _runtime=store._runtime, on=store.on)
        return client

    def _start(self, store):
        current = _Current(store)
        return current, self.enter_context(serve(current, api_key=KEY)).url
