// Memories that the review gate holds back.

import { memoryActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, memoryRow, paged } from "../parts.js";

export default async function review({ bank }) {
  return [
    heading("Review", "Held back from recall, beliefs and the LLM until you approve them."),
    await paged(
      (cursor) => get("pending", { bank_id: bank, cursor }),
      (memories) => h("div.stack", memories.map((x) => h("article.card.held", memoryRow(x), memoryActions(x)))),
      empty("review", "Nothing is waiting", "To hold what comes from the web for review:", h("code", 'memory.banks.update(bank_id, review_trust=["web"])')),
    ),
  ];
}
