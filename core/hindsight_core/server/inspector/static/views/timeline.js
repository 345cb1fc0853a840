// What was said, by month and day.

import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, dayOfMonth, month } from "../format.js";
import { empty, heading, memoryRow, paged } from "../parts.js";

const grouped = (memories, label) => [...Map.groupBy(memories, (memory) => label(memory.mentioned_at))];

const dayOf = ([name, memories]) =>
  h("div.day", h("h3", name), h("div.card", memories.map((x) => memoryRow(x, { when: clock, typed: true }))));

const monthOf = ([name, memories]) => h("section.month", h("h2", name), grouped(memories, dayOfMonth).map(dayOf));

export default async function timeline({ bank }) {
  return [
    heading("Timeline", "What was said and done, latest first."),
    await paged(
      (cursor) => get("timeline", { bank_id: bank, cursor }),
      (memories) => grouped(memories, month).map(monthOf),
      empty("timeline", "Nothing has been said yet", "Pending, archived and private memories are under Networks."),
    ),
  ];
}
