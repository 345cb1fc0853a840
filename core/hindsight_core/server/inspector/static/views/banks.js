// Every bank that the key may see.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, day, NETWORKS, number } from "../format.js";
import { badge, empty, heading, paged, searchBox, slot } from "../parts.js";
import { link, note } from "../route.js";

function card({ id, created_at, stats, paused }) {
  const types = ["world", "experience", "observation"].filter((type) => stats.by_type[type]);
  return h(
    "a.card.bank",
    { href: link("networks", { bank: id }) },
    h("h2", h("bdi", id)),
    h("p", `${count(stats.memories, "memory", "memories")} · ${count(stats.entities, "entity", "entities")}`),
    h("div.mix", types.map((type) => h("span", { "data-network": type, vars: { share: stats.by_type[type] } }))),
    h(
      "div.meta",
      types.map((type) =>
        h("span.network", { "data-network": type }, `${NETWORKS[type].name} ${number(stats.by_type[type])}`),
      ),
    ),
    h(
      "div.meta",
      `Since ${day(created_at)}`,
      stats.failed_operations > 0 && badge("failed", count(stats.failed_operations, "failed job")),
      paused.length > 0 && badge("failed", "Jobs paused"),
    ),
  );
}

const list = (search) =>
  paged(
    (cursor) => get("banks", { search, cursor }),
    (items) => h("div.banks", items.map(card)),
    search
      ? empty("recall", "No bank matches", "Try a shorter part of its id.")
      : empty("banks", "No banks yet", "A bank is made by its first write:", h("code", 'memory.retain("ida", "I live in Tartu")')),
  );

export default async function banks({ search }) {
  const [results, show] = slot();
  results.append(await list(search));
  function find(text) {
    note("banks", { search: text });
    show(list(text));
  }
  return [
    heading("Banks", "Each is one user's or agent's memory. Nothing crosses between them.", searchBox("Find a bank", search, find)),
    results,
  ];
}
