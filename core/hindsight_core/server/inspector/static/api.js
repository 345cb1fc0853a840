// Talking to the server.

const KEY = "hindsight-key";

// Session storage ends with the tab, and unlike a cookie it is never sent unasked.
export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const dropKey = () => sessionStorage.removeItem(KEY);

export function queryString(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

async function call(method, route, query, body) {
  const headers = {};
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  if (body) headers["Content-Type"] = "application/json";
  const url = `inspector/api/${route}?${queryString(query)}`;
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server didn't answer. Is it still running?");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const detail = Array.isArray(reply?.detail) ? reply.detail.map((x) => x.msg).join("; ") : reply?.detail;
  throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), {
    status: response.status,
  });
}

export const get = (route, query) => call("GET", route, query);
export const post = (route, query, body) => call("POST", route, query, body);
