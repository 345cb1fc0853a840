// Plain names for the ranker's features. One that isn't listed shows under its own name.

import { words } from "./format.js";

// Several features measure one thing in different ways, and only their sum means much to a reader.
const GROUPS = [
  [/^exact$/, "Exact name or identifier"],
  [/reranker/, "Cross-encoder"],
  [/_hop|^gives_reason$/, "Path through the graph"],
  [/window|^said_soon|^when_/, "Time asked about"],
  [/conversation_/, "Its conversation"],
  [/_(before2?|after2?|asked|continued|near|wide)$|^answers$/, "Turns around it"],
  [/keyword/, "Shared words"],
  [/topic|cosine|^detail$|^like_|^sentence/, "Close in meaning"],
  [/^(personal|event_|plan_|taste_|need|only_asks|small_talk)/, "What it tells of the user"],
  [/named|^gives_name$/, "Who it is by or about"],
  [/assistant|^reply_|^i_on_self$/, "User or assistant"],
  [/_person$|past|^(question|length|novelty|opens|early|time_phrase)$/, "Form of the sentence"],
];

/** `[label, sum]` for each group, the weightiest first. */
export function grouped(features) {
  const sums = new Map();
  for (const [name, value] of Object.entries(features)) {
    const label = GROUPS.find(([pattern]) => pattern.test(name))?.[1] ?? words(name);
    sums.set(label, (sums.get(label) ?? 0) + value);
  }
  return [...sums].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
}
