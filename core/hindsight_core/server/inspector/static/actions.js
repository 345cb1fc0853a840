// Approving, correcting and forgetting a memory.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { action, details, toast } from "./parts.js";
import { go, memoryLink, refresh } from "./route.js";

const idOf = (memory) => ({ bank_id: memory.bank_id, memory_id: memory.id });
const send = (route, memory, query, body) => post(route, { ...idOf(memory), ...query }, body);

/** Each choice is `[selector, label, work]`. Cancel precedes them, so a stray Enter destroys nothing. */
function ask(title, content, choices) {
  const failure = h("p.failure", { role: "alert" });
  const attempt = (work) => () => work().then(() => dialog.close(), (error) => fill(failure, error.message));
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("h2", { id: "question" }, title),
    content,
    failure,
    h(
      "div.buttons",
      h("button.quiet", { onclick: () => dialog.close() }, "Cancel"),
      choices.map(([selector, label, work]) => action(selector, label, attempt(work))),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function correct(memory, afterwards) {
  const text = h("textarea", { rows: 5, dir: "auto", "aria-label": "Corrected text" }, memory.text);
  // A text area has line ends of its own, so the memory's text won't do for comparing.
  const before = text.value.trim();
  const effect =
    memory.type === "observation" && memory.source !== "lesson"
      ? "Your wording is stored as a new statement, which supersedes this belief."
      : "The history keeps the old wording, and what rests on it follows.";
  async function save() {
    if (text.value.trim() === before) return;
    const corrected = await send("correct", memory, {}, { text: text.value });
    toast("Corrected.");
    afterwards(corrected);
  }
  ask("Correct this memory", [h("p", effect), text], [["button.primary", "Save", save]]);
}

/** What else would go with the memory, in full. */
function preview(memory, { items, total }) {
  const others = items.filter((x) => x.id !== memory.id);
  const unlisted = total - items.length;
  if (!others.length) return h("p", "Nothing else goes with it.");
  const item = (x) => h("li.row", h("p.said", { dir: "auto" }, x.text), details(x, { typed: true }));
  return [
    h("p", `With it ${others.length === 1 ? "goes" : "go"} ${count(others.length + unlisted, "other memory", "other memories")}. A fact or a belief takes the whole of each passage in which it was said.`),
    h("ol.card.going", { tabindex: 0, "aria-label": "What goes with it" }, others.map(item), unlisted > 0 && h("li.row", `And ${number(unlisted)} more`)),
  ];
}

async function forget(memory, title, afterErasing) {
  const going = await get("preview", idOf(memory));
  const choose = (mode, done, next) => async () => {
    await send("forget", memory, { mode });
    toast(done);
    next();
  };
  const archivable = ["current", "superseded"].includes(memory.status);
  ask(
    title,
    [
      h("blockquote.said", { dir: "auto" }, memory.text),
      preview(memory, going),
      h("p", "Erasing can't be undone.", archivable && " Archiving only hides it, until you restore it."),
    ],
    [
      archivable && ["button", "Archive", choose("archive", "Archived.", refresh)],
      ["button.danger", "Erase for good", choose("erase", "Erased.", afterErasing)],
    ].filter(Boolean),
  );
}

function admission(memory) {
  const admit = (route, done) => async () => {
    await send(route, memory);
    toast(done);
    refresh();
  };
  return [
    memory.status === "pending" && action("button.primary", "Approve", admit("approve", "Approved.")),
    memory.status === "archived" && action("button.primary", "Restore", admit("restore", "Restored.")),
  ];
}

export function memoryActions(memory, afterErasing = refresh) {
  const show = (corrected) => go(memoryLink(memory.bank_id, corrected.id));
  return h(
    "div.buttons",
    admission(memory),
    action("button", "Correct", async () => correct(memory, show)),
    action("button.wary", "Forget", () => forget(memory, "Forget this memory?", afterErasing)),
  );
}

/** For a line of the profile or a lesson. It may be only a part of its memory, and the actions take the whole. */
export function lineActions(line) {
  const whole = async () => (await get("memory", idOf(line))).memory;
  return h(
    "div.buttons",
    admission(line),
    action("button", "Correct", async () => correct(await whole(), refresh)),
    action("button.wary", line.status === "archived" ? "Forget" : "Retire", async () => forget(await whole(), "Retire all of this memory?", refresh)),
  );
}
