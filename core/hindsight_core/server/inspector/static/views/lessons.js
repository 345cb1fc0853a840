// What the agent has learnt from failed tool calls and from feedback.

import { lineActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, day, percent } from "../format.js";
import { badge, empty, heading, meter, paged } from "../parts.js";
import { memoryLink } from "../route.js";

function origin({ metadata, proof_count, evidence, context }) {
  if (!metadata.tool) return context ? `From feedback on: ${context}` : "From feedback";
  // A shared lesson cites its calls by a digest, so that it names no user.
  return `From ${count(proof_count, "failed call")}${evidence.length ? "" : " in other banks"}`;
}

const card = (lesson) =>
  h(
    "article.card.held",
    { "data-status": lesson.status },
    h(
      "div.row",
      h("p.said", { dir: "auto" }, lesson.text),
      lesson.metadata.advice && h("p.muted", "Advice: ", lesson.metadata.advice),
      h(
        "div.meta",
        lesson.status !== "current" && badge(lesson.status, lesson.status === "archived" ? "Retired" : undefined),
        h("span", origin(lesson)),
        h("time", { datetime: lesson.last_confirmed_at }, day(lesson.last_confirmed_at)),
        h("span", meter(lesson.confidence), `${percent(lesson.confidence)} sure`),
        h("a", { href: memoryLink(lesson.bank_id, lesson.id) }, "Source"),
      ),
    ),
    lineActions(lesson),
  );

export default async function lessons({ bank }) {
  return [
    heading("Lessons", "What went wrong before, newest first. A prompt gets those of the tools at hand, until they fade."),
    await paged(
      (cursor) => get("lessons", { bank_id: bank, cursor }),
      (items) => h("div.stack", items.map(card)),
      empty("lessons", "No lessons yet", "They come from failed tool calls and from feedback with a note. An adapter with a lessons_bank keeps them in that bank."),
    ),
  ];
}
