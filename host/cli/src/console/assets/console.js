// Sends the forms, and keeps the inbox up to date. The server makes all the markup, and text is only ever set as text.

const POLL_MILLISECONDS = 1000;
const REQUEST_MILLISECONDS = 30_000;
/** The name under which this origin keeps the key of its sign-in, which every change needs beside the cookie. */
const KEY = "callward-key";
const UNREACHABLE = "The console cannot be reached. Check that it is still running.";

/** @type {(selector: string, within?: ParentNode) => HTMLElement | null} */
const one = (selector, within = document) => within.querySelector(selector);
/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/** @type {(element: HTMLElement | null, text: string) => void} */
function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

/** @type {(address: string, options?: RequestInit) => Promise<Response>} */
const request = (address, options) => fetch(address, { ...options, signal: AbortSignal.timeout(REQUEST_MILLISECONDS) });

/** @type {(response: Response) => Promise<Document>} */
const pageOf = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

/** @type {(page: Document) => string} */
function problemIn(page) {
  const title = one("[data-problem]", page)?.textContent;
  if (!title) return one("[data-sign-in]", page) ? "You are no longer signed in." : UNREACHABLE;
  return `${title}. ${one("[data-advice]", page)?.textContent}`;
}

/**
 * Puts an outcome in the place of a form. The place keeps its height, so that no other button moves under the pointer.
 * @type {(place: HTMLElement, outcome: HTMLElement) => void}
 */
function showOutcome(place, outcome) {
  const hadFocus = place.contains(document.activeElement);
  const card = place.closest("[data-question]");
  if (card) {
    place.style.minHeight = `${place.offsetHeight}px`;
    card.classList.add("settled");
  }
  place.replaceChildren(outcome);
  if (hadFocus) outcome.focus({ preventScroll: true });
}

/** @type {(form: HTMLFormElement, submitter: HTMLElement | null) => Promise<void>} */
async function send(form, submitter) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, submitter)) body.append(name, String(value));
  const headers = { [KEY]: localStorage.getItem(KEY) ?? "" };
  const response = await request(form.action, { method: "POST", body, headers });

  if (response.ok && "signIn" in form.dataset) {
    localStorage.setItem(KEY, (await response.json()).key);
    return location.replace(location.pathname === "/sign-in" ? "/" : location.pathname + location.search);
  }
  if (response.ok && "signOut" in form.dataset) {
    localStorage.removeItem(KEY);
    return location.replace("/sign-in");
  }
  const page = await pageOf(response);
  const outcome = one("[data-outcome]", page);
  const selector = form.dataset.fills;
  const place = selector ? (form.closest(selector) ?? one(selector)) : null;
  if (outcome && place instanceof HTMLElement) return showOutcome(place, outcome);
  setText(one(".failure", form), problemIn(page));
  if ("signIn" in form.dataset) askForLink(true);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy") || event.submitter?.hidden) return;
  form.setAttribute("aria-busy", "true");
  setText(one(".failure", form), "");
  try {
    await send(form, event.submitter);
  } catch {
    setText(one(".failure", form), `${UNREACHABLE} It may have got this all the same.`);
  }
  form.removeAttribute("aria-busy");
});

// An empty filter is left out of the address.
one("[data-filters]")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

/** @type {(isNeeded: boolean) => void} */
function askForLink(isNeeded) {
  one("[data-without-link]")?.toggleAttribute("hidden", !isNeeded);
  one("[data-with-link]")?.toggleAttribute("hidden", isNeeded);
}

/** Takes the secret of a sign-in link out of the address, and leaves one button to press. */
function takeLink() {
  const field = one("[name=invitation]");
  if (!(field instanceof HTMLInputElement) || location.pathname !== "/sign-in" || !location.hash) return;
  field.value = location.hash;
  history.replaceState(null, "", "/sign-in");
  askForLink(false);
  setText(one(".failure"), "");
  one("button")?.focus();
}

/** @type {(seconds: number) => string} */
function span(seconds) {
  const days = Math.floor(seconds / 86400);
  if (days > 0) return days === 1 ? "1 day" : `${days} days`;
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h`;
  return seconds >= 60 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds)} s`;
}

function countDown() {
  for (const badge of all("[data-seconds-left]")) {
    badge.dataset.end ??= String(Date.now() + Number(badge.dataset.secondsLeft) * 1000);
    setText(badge, `${span(Math.max(0, Number(badge.dataset.end) - Date.now()) / 1000)} left`);
  }
}

/** @type {(address: string) => Promise<Document>} */
async function load(address) {
  const response = await request(address);
  if (!response.ok) throw new Error(`${address} gave ${response.status}`);
  return pageOf(response);
}

/**
 * Says what became of each question that no longer waits. Its card stays where it is.
 * @type {(waiting: string[]) => Promise<void>}
 */
async function settleCards(waiting) {
  for (const card of all("[data-question]:not(.settled)")) {
    const place = one("[data-answer]", card);
    const id = card.dataset.question ?? "";
    if (!place || waiting.includes(id) || one("[data-outcome]", place)) continue;
    const outcome = one("[data-outcome]", await load(`/approvals/${id}`));
    // An answer that is on its way from this page gets a reply of its own.
    if (outcome && !one("[aria-busy], [data-outcome]", place)) showOutcome(place, outcome);
  }
}

/** @type {(inbox: HTMLElement) => Promise<void>} */
async function addCards(inbox) {
  const page = await load(location.href);
  const shown = all("[data-question]").map((card) => card.dataset.question);
  const added = all("[data-question]", page).filter((card) => !shown.includes(card.dataset.question));
  inbox.append(...added);
  one("[data-inbox-end]")?.replaceChildren(...(one("[data-inbox-end]", page)?.childNodes ?? []));
}

const title = document.title;
/** The ids that the page last showed as waiting. */
let known = "unknown";

async function refresh() {
  const response = await request("/waiting");
  if (response.status === 401) return location.reload();
  if (!response.ok) return setText(one("[data-connection]"), problemIn(await pageOf(response)));
  /** @type {string[]} */
  const waiting = await response.json();
  document.title = waiting.length > 0 ? `(${waiting.length}) ${title}` : title;
  setText(one("[data-count]"), String(waiting.length));
  one("[data-count]")?.toggleAttribute("hidden", waiting.length === 0);
  setText(one("[data-announcement]"), `Questions waiting: ${waiting.length}`);

  await settleCards(waiting);
  const inbox = one("[data-inbox]");
  if (inbox && known !== waiting.join()) await addCards(inbox);
  known = waiting.join();
  // What failed during an outage can now be tried again.
  if (one("[data-connection]")?.textContent) all(".failure").forEach((failure) => setText(failure, ""));
  setText(one("[data-connection]"), "");
}

async function poll() {
  try {
    await refresh();
  } catch {
    setText(one("[data-connection]"), `${UNREACHABLE} This page may be out of date.`);
  }
  countDown();
  setTimeout(poll, POLL_MILLISECONDS);
}

if (one("[data-from-link]")) location.replace(location.pathname + location.search);
if (one("[data-signed-in]")) poll();
addEventListener("hashchange", takeLink);
takeLink();
