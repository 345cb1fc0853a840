// Background work, and what the LLM has cost.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { count, dollars, moment, number, words } from "../format.js";
import { action, badge, empty, figure, heading, paged, toast } from "../parts.js";
import { refresh } from "../route.js";

function job({ id, bank_id, status, error, usage, counts, created_at }) {
  async function retry() {
    await post("retry", { bank_id, operation_id: id });
    toast("Queued again.");
    refresh();
  }
  const refusal = h("div");
  const outcome = Object.entries(counts).map(([name, value]) => `${words(name)}: ${number(value)}`);
  // A pending job with an error is backing off, and a retry ends the wait.
  const stuck = status === "failed" || status === "cancelled" || (status === "pending" && Boolean(error));
  return h(
    "li.row.job",
    badge(status),
    h(
      "div",
      h("div.meta", h("strong", moment(created_at)), h("code", id), outcome.map((text) => h("span", text))),
      error && h("p.failure", error),
      refusal,
    ),
    h(
      "div.meta",
      usage.calls > 0 && [h("span", count(usage.input_tokens + usage.output_tokens, "token")), h("span", dollars(usage.cost))],
      stuck && action("button", "Retry", () => retry().catch(({ message }) => fill(refusal, h("p.failure", { role: "alert" }, message)))),
    ),
  );
}

export default async function jobs({ bank }, { stats }) {
  const { usage } = stats;
  return [
    heading("Jobs and cost", "The background work that writes set off, and this bank's use of the LLM.", h("button", { onclick: refresh }, "Refresh")),
    h(
      "dl.card.figures.totals",
      figure(usage.cost == null && usage.calls ? "Unknown" : dollars(usage.cost ?? 0), "Cost"),
      figure(number(usage.calls), "LLM calls"),
      figure(number(usage.input_tokens), "Tokens in"),
      figure(number(usage.output_tokens), "Tokens out"),
      figure(number(stats.pending_operations), "Jobs waiting"),
      figure(number(stats.failed_operations), "Jobs failed"),
    ),
    await paged(
      (cursor) => get("operations", { bank_id: bank, cursor }),
      (items) => h("ol.card", items.map(job)),
      empty("jobs", "No recent jobs", "Finished work is listed for a week."),
    ),
  ];
}
