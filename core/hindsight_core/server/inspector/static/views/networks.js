// A bank's four networks, newest first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { day, NETWORKS, number } from "../format.js";
import { badge, empty, heading, memoryRow, paged, searchBox, slot } from "../parts.js";
import { link, memoryLink, note } from "../route.js";

const HOW_TO_FILL = {
  world: "What people, documents and tools say arrives here with retain.",
  experience: 'The agent\'s own words and tool calls arrive here, when retained with role="assistant".',
  observation: "Beliefs form in the background, from what is said.",
  models: "Ask a standing question with mental_models.create, and its answer is kept up to date.",
};

/** A page is Markdown, of which only bullets, dates and citations are drawn. The rest stays as it was written. */
function page(model) {
  const cited = model.based_on.map((citation) => citation.id);
  const inline = (line) =>
    line.split(/(\[[^[\]]+\])/).map((part) => {
      if (/^\[\d{4}-\d\d-\d\d/.test(part) && part.endsWith("]")) return h("time", part.slice(1, -1));
      const at = cited.findIndex((id) => part === `[${id}]`);
      if (at < 0) return part;
      return h("a.cite", { href: memoryLink(model.bank_id, cited[at]), "aria-label": `Source ${at + 1}` }, at + 1);
    });
  const lines = model.content.split("\n").filter((line) => line.trim());
  return lines.map((line) => h(line.startsWith("- ") ? "p.bullet" : "p", { dir: "auto" }, inline(line.replace(/^- /, ""))));
}

function modelCard(model) {
  return h(
    "article.card.model",
    h("h2", model.name),
    h("p.muted", model.source_query),
    h("div.page", model.content ? page(model) : h("p.muted", "Nothing is known about this yet.")),
    h(
      "div.meta",
      model.is_stale && badge("stale"),
      model.pinned && badge("pinned"),
      h("span", model.generated ? "Written by the LLM" : "A digest of memories"),
      model.refreshed_at && h("span", `Refreshed ${day(model.refreshed_at)}`),
      model.tags.map((tag) => h("span.tag", tag)),
    ),
  );
}

function list(bank_id, network, search) {
  const models = network === "models";
  return paged(
    (cursor) => get(models ? "mental-models" : "memories", { bank_id, network, search, cursor }),
    (items) => (models ? h("div.stack", items.map(modelCard)) : h("div.card", items.map((x) => memoryRow(x)))),
    search
      ? empty("recall", "Nothing holds those words", "To search by meaning, ", h("a", { href: link("recall", { bank: bank_id, query: search }) }, "ask recall"), ".")
      : empty("networks", "Nothing here yet", HOW_TO_FILL[network]),
  );
}

export default async function networks({ bank, network, search }, { stats }) {
  if (!Object.hasOwn(NETWORKS, network)) network = "world";
  const [results, show] = slot();
  const [first, models] = await Promise.all([list(bank, network, search), get("mental-models", { bank_id: bank })]);
  results.append(first);
  const size = (type) =>
    type === "models" ? `${models.items.length}${models.next ? "+" : ""}` : number(stats.by_type[type] ?? 0);
  const tab = ([type, { name, about }]) =>
    h(
      "a.card.tab",
      { href: link("networks", { bank, network: type }), "data-network": type, "aria-current": type === network && "true" },
      h("span.network", name),
      h("strong", size(type)),
      h("small", about),
    );
  function find(text) {
    note("networks", { bank, network, search: text });
    show(list(bank, network, text));
  }
  return [
    heading("Networks", "Everything this bank holds, newest first.", searchBox(`Search ${NETWORKS[network].name.toLowerCase()}`, search, find)),
    h("nav.tabs", { "aria-label": "Networks" }, Object.entries(NETWORKS).map(tab)),
    results,
  ];
}
