// What is known of the user, in their own sentences.

import { lineActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { day } from "../format.js";
import { empty, heading, searchBox, section, slot } from "../parts.js";
import { link, memoryLink, note } from "../route.js";

const GROUPS = {
  request: "Standing requests",
  constraint: "Constraints",
  fact: "Facts",
  preference: "Preferences",
  plan: "Plans",
};

const card = (line) =>
  h(
    "article.card.held",
    h(
      "div.row",
      h("p.said", { dir: "auto" }, line.text),
      line.outdated.map((text) => h("p.muted", "No longer true: ", text)),
      line.remarks.map((text) => h("p.muted", text)),
      h("div.meta", h("time", { datetime: line.mentioned_at }, day(line.mentioned_at)), h("a", { href: memoryLink(line.bank_id, line.id) }, "Source")),
    ),
    lineActions(line),
  );

async function list(bank, speaker) {
  const { lines } = await get("profile", { bank_id: bank, speaker });
  if (!lines.length) {
    const settings = h("a", { href: link("settings", { bank }) }, "set the user");
    return empty("profile", "Nothing is known of this user", "The profile is made of what they say in chat. If several people speak in this bank, name one above or ", settings, ".");
  }
  const groups = Map.groupBy(lines, (line) => line.about);
  const given = Object.entries(GROUPS).filter(([about]) => groups.has(about));
  return h("div.groups", given.map(([about, title]) => section(title, h("div.stack", groups.get(about).map(card)))));
}

export default async function profile({ bank, speaker }) {
  const [results, show] = slot();
  results.append(await list(bank, speaker));
  function find(name) {
    note("profile", { bank, speaker: name });
    show(list(bank, name));
  }
  return [heading("Profile", "What the user has said of themselves. A prompt gets as much as fits.", searchBox("Another speaker's name", speaker, find)), results];
}
