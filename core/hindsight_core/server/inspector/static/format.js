// Numbers, dates and names, as a person reads them.

export const NETWORKS = {
  world: { name: "World", about: "What was said, and the facts in it" },
  experience: { name: "Experience", about: "What the agent said and did" },
  observation: { name: "Observations", about: "Beliefs, each with its proof" },
  models: { name: "Mental models", about: "Standing questions, kept answered" },
};

// A time is shown in its own zone, as a prompt shows it, and never in the browser's.
const dates = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" });
  return (time) => format.format(new Date(`${time.slice(0, 19)}Z`));
};
const zoned = (format) => (time) => `${format(time)} UTC${time.match(/(?!\+00:00)[+-]\d\d:\d\d$/)?.[0] ?? ""}`;

export const day = dates({ dateStyle: "medium" });
export const moment = zoned(dates({ dateStyle: "medium", timeStyle: "short" }));
export const month = dates({ month: "long", year: "numeric" });
export const dayOfMonth = dates({ month: "short", day: "numeric" });
export const clock = zoned(dates({ timeStyle: "short" }));

export const number = (value) => value.toLocaleString();
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
export const dollars = (cost) => (cost == null ? "–" : `$${cost.toFixed(cost && cost < 1 ? 4 : 2)}`);
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const author = (memory) => memory.speaker ?? memory.source ?? (memory.role && words(memory.role));
