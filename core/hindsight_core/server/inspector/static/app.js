// The frame: which view shows, the navigation and the theme.

import { dropKey, get, hasKey } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { problem } from "./parts.js";
import { current, link, refresh } from "./route.js";
import banks from "./views/banks.js";
import graph from "./views/graph.js";
import jobs from "./views/jobs.js";
import key from "./views/key.js";
import lessons from "./views/lessons.js";
import memory from "./views/memory.js";
import networks from "./views/networks.js";
import profile from "./views/profile.js";
import prompt from "./views/prompt.js";
import recall from "./views/recall.js";
import review from "./views/review.js";
import settings from "./views/settings.js";
import timeline from "./views/timeline.js";

const VIEWS = new Map(Object.entries({ prompt, profile, lessons, networks, timeline, graph, recall, review, jobs, settings, memory }));
const TITLES = {
  prompt: "Prompt",
  profile: "Profile",
  lessons: "Lessons",
  networks: "Networks",
  timeline: "Timeline",
  graph: "Entities",
  recall: "Recall",
  review: "Review",
  jobs: "Jobs and cost",
  settings: "Settings",
};

const [main, nav, skip, theme] = ["main", "nav", "skip", "theme"].map((id) => document.getElementById(id));

function navigation(view, bank, summary) {
  const waiting = { review: summary?.pending, jobs: summary?.stats.failed_operations };
  const item = (name, title, args) =>
    h(
      "a",
      { href: link(name, args), "aria-current": name === view && "page" },
      icon(name),
      title,
      waiting[name] > 0 && h("span.waiting", waiting[name] > 99 ? "99+" : waiting[name]),
    );
  function lock() {
    dropKey();
    refresh();
  }
  return [
    item("banks", "Banks"),
    summary && h("p.bank-name", { title: bank }, h("small", "Bank"), h("bdi", bank)),
    summary && Object.entries(TITLES).map(([name, title]) => item(name, title, { bank })),
    hasKey() && h("button.quiet", { onclick: lock }, icon("key"), "Lock"),
  ];
}

let renders = 0;

async function render() {
  const turn = ++renders;
  const { view, args } = current();
  const inBank = VIEWS.has(view) && args.bank;
  let content, summary;
  main.ariaBusy = "true";
  document.querySelector("dialog")?.close();
  try {
    if (inBank) summary = await get("bank", { bank_id: args.bank });
    content = await (inBank ? VIEWS.get(view)(args, summary) : banks(args));
  } catch (error) {
    content = error.status === 401 ? key() : problem(error);
  }
  if (turn !== renders) return;
  fill(nav, navigation(inBank ? view : "banks", args.bank, summary));
  const paused = summary?.paused.map((reason) => h("p.card.paused", h("strong", "Jobs are paused. "), reason));
  fill(main, paused, content).ariaBusy = null;
  // The browser's history keeps titles, so they hold nothing that was remembered.
  document.title = `${inBank ? (TITLES[view] ?? "Memory") : "Banks"} · Hindsight`;
  nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? (turn > 1 ? main : null))?.focus({ preventScroll: true });
}

const THEMES = ["auto", "light", "dark"];

function setTheme(name) {
  document.documentElement.dataset.theme = name;
  localStorage.setItem("hindsight-theme", name);
  fill(theme, icon("theme"), `Theme: ${name}`);
}

theme.addEventListener("click", () => {
  setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
});
skip.addEventListener("click", () => main.focus());
addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.focus();
});

setTheme(localStorage.getItem("hindsight-theme") ?? "auto");
render();
