// Ask as an agent would, and see why each result ranked where it did.

import { post } from "../api.js";
import { h, icon } from "../dom.js";
import { grouped } from "../features.js";
import { count, day, NETWORKS, signed, words } from "../format.js";
import { choice, details, empty, heading, slot } from "../parts.js";
import { memoryLink, note } from "../route.js";

const ARMS = ["semantic", "keyword", "graph", "temporal"];
const SHOWN = 4;

function bars(parts, scale) {
  const bar = ([label, value]) => [
    h("dt", { title: label }, label),
    h("dd", h("span.bar", { "data-negative": value < 0, vars: { share: Math.abs(value) / scale.span, zero: `${scale.zero * 100}%` } }), signed(value)),
  ];
  return h("dl.bars", parts.map(bar));
}

function summary({ features, lift }) {
  const groups = grouped(features);
  const rest = groups.slice(SHOWN).reduce((sum, [, value]) => sum + value, 0);
  return [lift, ...groups.slice(0, SHOWN), groups.length > SHOWN && ["The rest", rest]].filter(Boolean);
}

/** A memory is put beside one that it replaces, whatever its own relevance. That step gets a bar too. */
function withLifts(results, traces) {
  const hasEnded = (memory) => memory.status === "superseded" || memory.outdated.length > 0;
  return traces.map((trace, at) => {
    const best = Math.max(...traces.slice(at).map((x) => x.relevance));
    if (best - trace.relevance < 0.005) return trace;
    // Memories that are placed together have one score.
    const beside = (test) => results.findIndex((x, index) => index !== at && x.score === results[at].score && test(x)) + 1;
    const [older, newer] = [beside(hasEnded), beside((x) => !hasEnded(x))];
    const label = hasEnded(results[at]) ? newer && `Came before result ${newer}` : older && `Replaces result ${older}`;
    return { ...trace, lift: [label || "Stands for a closer match", best - trace.relevance] };
  });
}

/** One scale for several lists of bars, so that they compare down the page. */
function scaleOf(lists) {
  const values = lists.flat().map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
  return { span: high - low, zero: -low / (high - low) };
}

function reasons(trace, scale) {
  const features = Object.entries(trace.features);
  return h(
    "div.reasons",
    bars(summary(trace), scale),
    h(
      "details",
      h("summary", `Relevance ${trace.relevance.toFixed(2)}, from ${count(features.length, "feature")}`),
      bars(features, scaleOf([features])),
    ),
  );
}

function arms({ arms: places }) {
  if (!Object.keys(places).length) return h("div.arms", h("span.arm", "Came in as a neighbour"));
  const arm = (name) =>
    h("span.arm", { "data-missed": !places[name] }, words(name), h("b", places[name] ? `#${places[name]}` : "–"));
  return h("div.arms", ARMS.map(arm));
}

function result(memory, index, trace, scale) {
  return h(
    "li.card.result",
    { "data-status": memory.status },
    h("div.rank", h("strong", index + 1), h("small", { title: "Score" }, memory.score.toFixed(2))),
    h(
      "div.found",
      h("a.said", { href: memoryLink(memory.bank_id, memory.id), dir: "auto" }, memory.text),
      memory.outdated.map((text) => h("p.muted", "No longer true: ", text)),
      memory.facts.map((text) => h("p.muted", "Fact: ", text)),
      details(memory, { typed: true }),
      arms(trace),
    ),
    reasons(trace, scale),
  );
}

function workings(trace) {
  const read = (label, values) => values.length > 0 && h("span", label, values.map((x) => h("code", x)));
  return h(
    "div.meta.workings",
    read("Terms", trace.terms),
    read("Names", trace.names),
    read("Dates", trace.window ? [trace.window.map(day).join(" to ")] : []),
    h("span.effort", `${count(trace.candidates, "candidate")} · ${trace.reranked} reranked · ${Math.round(trace.milliseconds)} ms`),
  );
}

async function run(bank_id, request) {
  if (!request.query) return empty("recall", "Ask this bank something", "Each result shows which arms found it, and what raised or lowered it.");
  const { results, trace } = await post("recall", { bank_id }, request);
  if (!results.length) return empty("recall", "Nothing was recalled", "No memory passes these filters.");
  const traces = withLifts(results, trace.results);
  const scale = scaleOf(traces.map(summary));
  return [workings(trace), h("ol.stack", results.map((x, index) => result(x, index, traces[index], scale)))];
}

export default function recall({ bank, query, budget = "mid", network, as_of }) {
  const [results, show] = slot();
  const request = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  function ask(event) {
    event.preventDefault();
    note("recall", { bank, ...request() });
    show(run(bank, request()));
  }
  const types = ["world", "experience", "observation"].map((type) => [type, NETWORKS[type].name]);
  const form = h(
    "form.ask",
    { onsubmit: ask },
    h("div.search", icon("recall"), h("input", { type: "search", name: "query", value: query, "aria-label": "Query", placeholder: "What would the agent ask?", autocomplete: "off", autofocus: !query })),
    h("button.primary", "Recall"),
    h(
      "div.options",
      { onchange: ask },
      choice("Budget", "budget", budget, ["low", "mid", "high"].map((x) => [x, words(x)])),
      choice("Network", "network", network, [["", "All"], ...types]),
      h("label", "As of", h("input", { type: "date", name: "as_of", value: as_of })),
    ),
  );
  show(run(bank, request()));
  return [heading("Recall", "Ask as an agent would, and see why each result ranks where it does."), form, results];
}
