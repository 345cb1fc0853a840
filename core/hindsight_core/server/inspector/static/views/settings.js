// A bank's settings.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { heading, listOf, section, toast } from "../parts.js";
import { refresh } from "../route.js";

// Each kind of control gives its element, and a function that reads it.
function typed(tag, attributes, write, read) {
  return (value) => {
    const element = h(tag, attributes);
    element.value = write(value);
    return [element, () => read(element.value.trim())];
  };
}
const text = typed("input", {}, (value) => value ?? "", (given) => given || null);
const prose = typed("textarea", { rows: 2 }, (value) => value ?? "", (given) => given || null);
const list = typed("input", { placeholder: "a, b" }, (values) => values.join(", "), listOf);
const amount = typed("input", { type: "number", step: "any" }, (value) => value ?? "", (given) => (given ? Number(given) : null));

function flag(checked) {
  const element = h("input", { type: "checkbox", checked });
  return [element, () => element.checked];
}

const oneOf = (...options) => (value) => {
  const element = h("select", options.map((option) => h("option", { selected: option === value }, option)));
  return [element, () => element.value];
};

function fixed(value) {
  const isSet = value != null && value.length !== 0;
  return [h("div", isSet ? h("code", JSON.stringify(value)) : "Not set"), () => value];
}

// A setting that isn't listed is shown under "Set in code".
const GROUPS = {
  "The bank": {
    name: [text, "A name for people to read"],
    user_speaker: [text, "Whose profile it is, if several people speak"],
    half_life_days: [amount, "Days in which a memory's freshness halves"],
  },
  Privacy: {
    forget_requests: [oneOf("archive", "erase", "ignore"), 'What a user\'s "forget that" does'],
    redact_secrets: [flag, "Take keys and passwords out of new text"],
    redact_personal_data: [flag, "Take personal data out of new text"],
    review_trust: [list, "Hold writes with this trust for review, such as web"],
    review_sources: [list, "Hold writes from these sources"],
    review_tags: [list, "Hold writes with these tags"],
    review_deletions: [flag, "An agent's forget tool only archives"],
  },
  Summaries: {
    summarize_every: [amount, "Summarise after so many passages"],
    summarize_hours: [amount, "Summarise after so many hours"],
    summarize_archive: [flag, "Archive what is summarised"],
  },
  "With an LLM": {
    retain_mission: [prose, "What to take from new text"],
    retain_extraction_mode: [oneOf("concise", "verbose", "custom", "verbatim"), "How facts are extracted"],
    retain_custom_instructions: [prose, "The instructions of the custom mode"],
    observations_mission: [prose, "What beliefs are to be about"],
    reflect_mission: [prose, "Who answers in reflect"],
  },
};

export default async function settings({ bank }) {
  const values = await get("settings", { bank_id: bank });
  const changes = [];
  function row([name, [control, about]]) {
    const [element, read] = control(values[name]);
    const before = JSON.stringify(read());
    changes.push(() => (JSON.stringify(read()) === before ? [] : [[name, read()]]));
    return h("label.row.setting", h("span", h("code", name), about && h("small", about)), element);
  }
  const failure = h("p.failure", { role: "alert" });
  async function save(event) {
    event.preventDefault();
    // Only what was changed here is sent, so that another's change to the rest stays.
    const changed = changes.flatMap((change) => change());
    if (!changed.length) return;
    try {
      await post("settings", { bank_id: bank }, Object.fromEntries(changed));
      toast("Saved.");
      refresh();
    } catch (error) {
      fill(failure, error.message);
    }
  }
  const listed = Object.assign({}, ...Object.values(GROUPS));
  const rest = Object.keys(values).filter((name) => !listed[name]).map((name) => [name, [fixed]]);
  const groups = { ...GROUPS, "Set in code": Object.fromEntries(rest) };
  return [
    heading("Settings", "They apply to what is processed from now on. An empty field has the default."),
    h(
      "form.groups",
      { onsubmit: save },
      Object.entries(groups).map(([title, rows]) => section(title, h("div.card", Object.entries(rows).map(row)))),
      h("div.saving", h("button.primary", "Save"), failure),
    ),
  ];
}
