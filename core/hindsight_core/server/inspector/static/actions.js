// Approving, correcting and forgetting a memory.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { action, toast } from "./parts.js";
import { go, memoryLink, refresh } from "./route.js";

const send = (route, memory, query, body) =>
  post(route, { bank_id: memory.bank_id, memory_id: memory.id, ...query }, body);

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

function correct(memory) {
  const text = h("textarea", { rows: 5, dir: "auto", "aria-label": "Corrected text" }, memory.text);
  const effect =
    memory.type === "observation"
      ? "Your wording is stored as a new statement, which supersedes this belief."
      : "The history keeps the old wording, and the beliefs that rest on it follow.";
  async function save() {
    const corrected = await send("correct", memory, {}, { text: text.value });
    toast("Corrected.");
    go(memoryLink(memory.bank_id, corrected.id));
  }
  ask("Correct this memory", [h("p", effect), text], [["button.primary", "Save", save]]);
}

function forget(memory, afterErasing) {
  const sources = new Set(memory.evidence.map((evidence) => evidence.id)).size;
  const choose = (mode, done, next) => async () => {
    const { forgotten } = await send("forget", memory, { mode });
    toast(`${done} ${count(forgotten, "memory", "memories")}.`);
    next();
  };
  const archivable = ["current", "superseded"].includes(memory.status);
  ask(
    "Forget this memory?",
    [
      h("blockquote.said", { dir: "auto" }, memory.text),
      sources > 0 &&
        h("p", `It rests on ${count(sources, "source")}. Forgetting a fact or a belief takes the whole of each passage in which it was said.`),
      h("p", "Erasing can't be undone, and removes all that was derived from it.", archivable && " Archiving only hides it, until you restore it."),
    ],
    [
      archivable && ["button", "Archive", choose("archive", "Archived", refresh)],
      ["button.danger", "Erase for good", choose("erase", "Erased", afterErasing)],
    ].filter(Boolean),
  );
}

export function memoryActions(memory, afterErasing = refresh) {
  const admit = (route, done) => async () => {
    await send(route, memory);
    toast(done);
    refresh();
  };
  return h(
    "div.buttons",
    memory.status === "pending" && action("button.primary", "Approve", admit("approve", "Approved.")),
    memory.status === "archived" && action("button.primary", "Restore", admit("restore", "Restored.")),
    h("button", { onclick: () => correct(memory) }, "Correct"),
    h("button.wary", { onclick: () => forget(memory, afterErasing) }, "Forget"),
  );
}
