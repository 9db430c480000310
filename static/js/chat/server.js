// Requests to the server as this page's member, and the page's event bus.

// These are on the body or, in the admin, on the script element.
export const { member, unsentWarning } = document.querySelector("[data-member]").dataset;
// Carries the stream's events, and "online", "offline" and "signed-out".
const bus = new EventTarget();

const TIMEOUT = 15_000;
// After the session ends, no event fires and no request resolves, so the page can safely be emptied.
let hasEnded = false;
const never = new Promise(() => {});

export class Failure extends Error {
  constructor(status = 0, detail = "", retryAfter = 0) {
    super(detail);
    Object.assign(this, { status, retryAfter });
  }

  // Whether the same request is worth retrying.
  get isTemporary() {
    if (this.status === 429) return this.retryAfter <= 60;
    return this.status < 400 || this.status === 408 || this.status >= 500;
  }
}

export function emit(name, detail = {}) {
  if (hasEnded) return;
  hasEnded = name === "signed-out";
  bus.dispatchEvent(new CustomEvent(name, { detail }));
}

export function on(names, listener) {
  for (const name of names) bus.addEventListener(name, (event) => listener(event.detail, name));
}

export const get = (url) => request(url, {}, JSON.parse);

export function post(url, fields) {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];
  const options = { method: "POST", body: new URLSearchParams(fields) };
  return request(url, options, JSON.parse, { "X-CSRFToken": token });
}

export function getPage(url) {
  return request(url, {}, (html) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    if (page.body.dataset.member !== member) throw new Failure(403);
    return page;
  });
}

function request(...details) {
  return hasEnded ? never : fetchAndParse(...details).finally(() => hasEnded && never);
}

async function fetchAndParse(url, options, parse, headers = {}) {
  try {
    const response = await fetch(url, {
      ...options,
      headers: { "X-Member": member, ...headers },
      signal: AbortSignal.timeout(TIMEOUT),
    });
    const body = await response.text();
    if (response.ok) return parse(body);
    const isOurs = response.headers.get("Content-Type")?.includes("json");
    if (response.status === 401 && isOurs) emit("signed-out");
    const detail = isOurs ? JSON.parse(body).detail : response.statusText;
    throw new Failure(response.status, detail, Number(response.headers.get("Retry-After")));
  } catch (error) {
    throw error instanceof Failure ? error : new Failure();
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// With jitter, so that browsers do not all return to a restarted server at once.
export const backOff = (failures) => Math.min(500 * 2 ** failures, 15_000) * (0.5 + Math.random() / 2);

// Returns a function that schedules `job`. It runs one at a time, once for a burst of calls, and
// again after a temporary failure.
export function coalesced(job, gap = 100) {
  let isWanted = false, isRunning = false, failures = 0, retry;
  return async function run() {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted && !hasEnded) {
      isWanted = false;
      clearTimeout(retry);
      try {
        await job();
        failures = 0;
      } catch (error) {
        if (!(error instanceof Failure)) reportError(error);
        if (error.isTemporary) retry = setTimeout(run, backOff(failures++));
      }
      await pause(gap);
    }
    isRunning = false;
  };
}
