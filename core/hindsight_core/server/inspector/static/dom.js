// Building elements. A child that isn't a node becomes text, so nothing stored is ever parsed as markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content policy refuses a style attribute, but not properties set one by one.
    else if (name === "vars") for (const key in value) element.style.setProperty(`--${key}`, value[key]);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces the children. Arrays are flattened, and false and null left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** `h("p.note", { title }, "text")`; the attributes are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return build(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ICONS = {
  banks: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  prompt: "M4 5h16v11H9l-5 4zM8 9h8M8 12h5",
  profile: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M4 21c0-8 16-8 16 0",
  lessons: "M9 17v-2a6.5 6.5 0 1 1 6 0v2zM10 21h4",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0 2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
  networks: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  timeline: "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
  graph: "M3 7a3 3 0 1 0 6 0 3 3 0 1 0-6 0M15 6a3 3 0 1 0 6 0 3 3 0 1 0-6 0M10 18a3 3 0 1 0 6 0 3 3 0 1 0-6 0M9 7l6-1M8 10l3 5M17 9l-3 6",
  recall: "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l5 5",
  review: "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 12l2 2 4-4",
  jobs: "M3 12h4l3-8 4 16 3-8h4",
  key: "M3 15a5 5 0 1 0 10 0 5 5 0 1 0-10 0M12 11l8-8M17 6l3 3",
  problem: "M12 4l9 16H3zM12 10v4M12 17v.1",
  theme: "M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10z",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
