// The address holds the view and its arguments, so that links, reloading and the back button work.

import { queryString } from "./api.js";

export const link = (view, values = {}) => `#${view}?${queryString(values)}`;
export const memoryLink = (bank, id) => link("memory", { bank, id });

export function current() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, args: Object.fromEntries(new URLSearchParams(query)) };
}

export const refresh = () => dispatchEvent(new Event("hashchange"));

export function go(address) {
  if (location.hash === address) refresh();
  else location.hash = address;
}

/** Notes a view's state in the address without drawing it again. */
export const note = (view, values) => history.replaceState(null, "", link(view, values));
