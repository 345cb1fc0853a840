// One memory: its words, the quotes that it rests on, and how it came to be.

import { memoryActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { day, moment, NETWORKS, number, percent, words } from "../format.js";
import { badge, details, figure, meter, network, section } from "../parts.js";
import { go, link, memoryLink } from "../route.js";

const quoted = ({ quote, source }) =>
  h("a.row", { href: memoryLink(source.bank_id, source.id) }, h("blockquote.said", { dir: "auto" }, quote || source.text), details(source));

function step(revision, memory) {
  const other = [revision.memory_id, revision.source_id].find((id) => id && id !== memory.id);
  const text = revision.quote ?? revision.text;
  return h(
    "li",
    { "data-event": revision.event },
    h("div.meta", h("strong", words(revision.event)), h("time", day(revision.at))),
    h("p", { dir: "auto" }, other ? h("a", { href: memoryLink(memory.bank_id, other) }, text) : text),
  );
}

function properties(memory) {
  const entity = (name) => h("a", { href: link("graph", { bank: memory.bank_id, around: name }) }, name);
  const span = [memory.occurred_start, memory.occurred_end].filter(Boolean).map(day);
  const rows = {
    Said: moment(memory.mentioned_at),
    Happened: [...new Set(span)].join(" to "),
    Superseded: memory.superseded_at && moment(memory.superseded_at),
    Expires: memory.expires_at && moment(memory.expires_at),
    Speaker: memory.speaker,
    Source: memory.source,
    Trust: words(memory.trust),
    Kind: words(memory.kind),
    Importance: percent(memory.importance),
    Entities: memory.entities.map(entity),
    Tags: memory.tags.map((tag) => h("span.tag", tag)),
    Context: memory.context,
    Session: memory.session_id,
    Agent: memory.agent_id,
    Document: memory.document_id && [h("code", memory.document_id)],
    Metadata: Object.keys(memory.metadata).length ? [h("code", JSON.stringify(memory.metadata, null, 1))] : null,
    Id: [h("code", memory.id)],
  };
  const given = Object.entries(rows).filter(([, value]) => value?.length);
  return h("dl.properties", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

export default async function memory({ bank, id }) {
  const { memory, quotes, history } = await get("memory", { bank_id: bank, memory_id: id });
  const home = link("networks", { bank, network: memory.type });
  return [
    h("a.back", { href: home }, `← ${NETWORKS[memory.type].name}`),
    h(
      "article.card.subject",
      { "data-network": memory.type },
      h("div.meta", network(memory.type), badge(memory.status), memory.visibility === "private" && badge("private")),
      h("h1", { dir: "auto", "data-long": memory.text.length > 160 }, memory.text),
      h(
        "footer",
        memory.type === "observation" &&
          h(
            "dl.figures",
            figure([percent(memory.confidence), meter(memory.confidence)], "Confidence"),
            figure(number(memory.proof_count), "Proofs"),
            figure(day(memory.last_confirmed_at), "Last confirmed"),
          ),
        memoryActions(memory, () => go(home)),
      ),
    ),
    h(
      "div.columns",
      h(
        "div",
        quotes.length > 0 &&
          section(quotes.length < memory.evidence.length ? `Quotes: ${quotes.length} of ${memory.evidence.length}` : "Quotes", h("div.card", quotes.map(quoted))),
        history.length > 0 && section("History", h("ol.history", history.map((x) => step(x, memory)))),
      ),
      section("Details", properties(memory)),
    ),
  ];
}
