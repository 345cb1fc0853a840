// Pieces that several views share.

import { fill, h, icon } from "./dom.js";
import { author, count, day, percent, words } from "./format.js";
import { memoryLink } from "./route.js";

export const heading = (title, about, ...tools) =>
  h("header.heading", h("div", h("h1", title), h("p", about)), tools);

export const section = (title, ...content) => h("section", h("h2.label", title), content);

export const empty = (picture, title, ...advice) =>
  h("div.empty", icon(picture), h("h2", title), h("p", advice));

export const problem = (error) =>
  h("div", { role: "alert" }, empty("problem", "That didn't work", error.message));

export const badge = (status, label = words(status)) => h("span.badge", { "data-status": status }, label);

export const network = (type) => h("span.network", { "data-network": type }, words(type));

export const meter = (share) => h("span.meter", { "aria-hidden": "true", vars: { share } });

export const figure = (value, label) => h("div.figure", h("dt", label), h("dd", value));

let toastTimer;

export function toast(message) {
  const element = fill(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 5000);
}

/** A button that can't be pressed twice while it works, and that says why it failed. */
export function action(selector, label, work) {
  async function onclick({ currentTarget: button, detail: clicks }) {
    // By the second click of a double-click, another button may have moved under the pointer.
    if (button.ariaDisabled || clicks > 1) return;
    // Unlike `disabled`, this leaves the keyboard's focus where it is.
    button.ariaDisabled = "true";
    await work().catch((error) => toast(error.message));
    button.ariaDisabled = null;
  }
  return h(selector, { type: "button", onclick }, label);
}

export function choice(label, name, chosen, options) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("label", label, h("select", { name }, options.map(option)));
}

/** The items of a field in which they are typed with commas between. */
export const listOf = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

export function searchBox(label, value, onSearch) {
  let timer;
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && onSearch(input.value.trim()), 200);
  });
  return h("div.search", icon("recall"), input);
}

export function details(memory, { when = day, typed = false } = {}) {
  const believed = memory.type === "observation";
  return h(
    "div.meta",
    typed && network(memory.type),
    memory.status !== "current" && badge(memory.status),
    memory.visibility === "private" && badge("private"),
    author(memory) && h("span", author(memory)),
    h("time", { datetime: memory.mentioned_at }, when(memory.mentioned_at)),
    believed && h("span", count(memory.proof_count, "proof")),
    believed && h("span", meter(memory.confidence), `${percent(memory.confidence)} sure`),
    memory.tags.slice(0, 4).map((tag) => h("span.tag", tag)),
    memory.found_in?.length > 0 && h("strong", `Found in its ${memory.found_in.join(" and ")}`),
  );
}

export function memoryRow(memory, options) {
  return h(
    "a.row",
    { href: memoryLink(memory.bank_id, memory.id), "data-status": memory.status },
    h("p.said", { dir: "auto" }, memory.text),
    details(memory, options),
  );
}

/** A list that grows a page at a time. `load(cursor)` gives `{ items, next }`, and `draw` gets all so far. */
export async function paged(load, draw, nothing) {
  const root = h("div");
  const items = [];
  async function more(cursor) {
    const page = await load(cursor);
    const before = root.querySelectorAll("a").length;
    items.push(...page.items);
    const further = page.next != null;
    const label = items.length ? "Show more" : "None so far. Look further";
    fill(
      root,
      items.length ? draw(items) : !further && nothing,
      further && action("button.more", label, () => more(page.next)),
    );
    if (cursor != null) (root.querySelectorAll("a")[before] ?? root.querySelector(".more"))?.focus();
  }
  await more();
  return root;
}

/** A place for content that is on its way. Of overlapping loads, the last one asked for wins. */
export function slot() {
  const element = h("div.slot");
  let latest;
  async function show(loading) {
    latest = loading;
    element.ariaBusy = "true";
    const content = await loading.catch(problem);
    if (latest !== loading) return;
    fill(element, content).ariaBusy = null;
  }
  return [element, show];
}
