// Asking for the server's key.

import { dropKey, hasKey, setKey } from "../api.js";
import { h, icon } from "../dom.js";
import { refresh } from "../route.js";

export default function key() {
  const refused = hasKey();
  dropKey();
  const input = h("input", {
    type: "password",
    "aria-label": "API key",
    autocomplete: "off",
    autofocus: true,
    required: true,
    // Anything else can't go into a header, and would fail before the server could refuse it.
    pattern: "[ -~]+",
  });
  function onsubmit(event) {
    event.preventDefault();
    setKey(input.value.trim());
    refresh();
  }
  return h(
    "form.card.key",
    { onsubmit },
    icon("key"),
    h("h1", "This server needs a key"),
    h("p", "It is kept for this tab only."),
    input,
    refused && h("p.failure", { role: "alert" }, "The server didn't accept that key."),
    h("button.primary", "Unlock"),
  );
}
