// The block that an agent would get for a message, with the reason for each line.

import { post } from "../api.js";
import { h, icon } from "../dom.js";
import { grouped } from "../features.js";
import { count } from "../format.js";
import { choice, empty, heading, listOf, slot } from "../parts.js";
import { memoryLink, note } from "../route.js";

const LISTS = ["tags", "tools", "shared_banks"];
const WEIGHTIEST = 3;

function line({ text, reason, memory, trace }) {
  const raisedBy = grouped(trace?.features ?? {}).filter(([, value]) => value > 0).slice(0, WEIGHTIEST);
  return h(
    "li.line",
    { "data-frame": !reason },
    h("code", text),
    reason &&
      h(
        "p.muted",
        reason,
        raisedBy.length > 0 && ` Raised by: ${raisedBy.map(([label]) => label.toLowerCase()).join(", ")}.`,
        memory && [" ", h("a", { href: memoryLink(memory.bank_id, memory.id) }, "Source")],
      ),
  );
}

async function run(bank_id, given) {
  const options = Object.entries(given).map(([name, value]) => [name, LISTS.includes(name) ? listOf(value) : value]);
  const { lines, tokens, is_full } = await post("block", { bank_id }, Object.fromEntries(options));
  if (!lines.length) {
    const why = given.query ? "Nothing that is remembered bears on this message." : "Type a message to see what it brings up.";
    return empty("prompt", "The block is empty", why);
  }
  return [
    h(
      "div.meta.workings",
      h("span", count(tokens, "token")),
      !given.query && h("span", "With no message, this is the standing part."),
      is_full && h("span", "More bears on the message than there is room for."),
    ),
    h("ol.card.block", lines.map(line)),
  ];
}

export default function prompt({ bank, ...given }) {
  const [results, show] = slot();
  const request = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  function ask(event) {
    event.preventDefault();
    note("prompt", { bank, ...request() });
    show(run(bank, request()));
  }
  const field = (label, name, more) => h("label", label, h("input", { name, value: given[name], autocomplete: "off", ...more }));
  const others = [
    ["Speaker", "speaker"],
    ["Agent", "agent_id"],
    ["Tags", "tags", { placeholder: "a, b" }],
    ["Tools", "tools", { placeholder: "Unknown" }],
    ["Lessons bank", "lessons_bank"],
    ["Shared banks", "shared_banks", { placeholder: "a, b" }],
  ];
  const form = h(
    "form.ask",
    { onsubmit: ask },
    h("div.search", icon("prompt"), h("input", { type: "search", name: "query", value: given.query, "aria-label": "Message", placeholder: "What does the user say?", autocomplete: "off", autofocus: !given.query })),
    h("button.primary", "Show"),
    h(
      "div.options",
      choice("Budget", "budget", given.budget ?? "mid", [["low", "Low"], ["mid", "Mid"], ["high", "High"]]),
      field("Max tokens", "max_tokens", { type: "number", min: 0, value: given.max_tokens ?? 1024 }),
    ),
    h("details.others", { open: others.some(([, name]) => given[name]) }, h("summary", "The adapter's other options"), h("div.options", others.map((x) => field(...x)))),
  );
  show(run(bank, request()));
  return [heading("Prompt", "What an agent is told when a conversation opens with this message, and why."), form, results];
}
