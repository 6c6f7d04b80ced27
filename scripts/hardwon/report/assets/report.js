// Search, keys and the theme. Pages and links work without it. It only ever writes text, not HTML.
"use strict";

const MOST_RESULTS = 50;
const BEFORE_MATCH = 50;
const AFTER_MATCH = 130;
// A phrase in quotation marks, which may still be open, or else a word.
const TERM = /["“„]([^"“”]*)["“”]?|['‘](.+?)['’](?=\s|$)|([^\s"“”„]+)/g;

const root = document.documentElement;
const query = document.getElementById("query");
const results = document.getElementById("results");
const sections = [...document.querySelectorAll("nav a")];
const title = document.title;
// What was on the screen at each step of the browser's history: the search, and the scrolling.
const places = new Map();
let place, index;

function currentPage() {
  return document.querySelector("main > .page:target") ?? document.getElementById("overview");
}

function showPage() {
  const page = currentPage();
  for (const link of sections) {
    link.ariaCurrent = link.hash === `#${page.dataset.section}` ? "page" : null;
  }
  document.getElementById("unknown").hidden = !location.hash || page.matches(":target");
  document.title = page.id === "overview" ? title : `${page.querySelector("h1").textContent} · ${title}`;
}

function arrive() {
  query.value = "";
  results.hidden = true;
  document.querySelector(".found")?.classList.remove("found");
  showPage();
  currentPage().querySelector("h1").focus({ preventScroll: true });
}

function enterPlace() {
  const known = places.get(history.state);
  place = known ?? { key: Math.random(), hash: location.hash };
  places.set(place.key, place);
  return known;
}

// Between a step and its `hashchange`, the screen no longer shows this place.
function rememberPlace() {
  if (place.hash !== location.hash) return;
  if (history.state !== place.key) history.replaceState(place.key, "");
  Object.assign(place, { query: query.value, scroll: scrollY });
}

function navigated() {
  arrive();
  if (!enterPlace()) return;
  const { scroll } = place;
  query.value = place.query;
  search();
  requestAnimationFrame(() => scrollTo(0, scroll));
}

// A browser may refuse storage to a file. The theme then lasts until the page is closed.
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("hardwon-theme", theme);
    return localStorage.getItem("hardwon-theme");
  } catch {
    return null;
  }
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Backticks are left out, since a page shows some as code.
function plain(text) {
  return text.replaceAll("`", "").replace(/\s+/g, " ").trim();
}

// Rows and charts belong to other pages, which would then be found twice.
function ownParts(page) {
  return [...page.querySelectorAll(":scope > :not(h1, h2, .crumbs, .rows, figure.card)")];
}

function buildIndex() {
  return [...document.querySelectorAll(".page[data-kind]")].map((page) => {
    const heading = plain(page.querySelector("h1").textContent);
    const text = plain(ownParts(page).map((part) => part.textContent).join(" "));
    const name = `${heading} ${page.id.split("/").pop()}`.toLowerCase();
    return { page, heading, text, name, lower: text.toLowerCase() };
  });
}

// It may be far down, and folded away.
function showMatch(page, words) {
  const matches = (part) => words.filter((word) => plain(part.textContent).toLowerCase().includes(word)).length;
  const pieces = "p, li, tr, dd, time, .diff span";
  const parts = ownParts(page).flatMap((part) => (part.matches(pieces) ? part : [...part.querySelectorAll(pieces)]));
  const scores = parts.map(matches);
  const most = scores.reduce((a, b) => Math.max(a, b), 0);
  if (!most) return;
  const best = parts[scores.indexOf(most)];
  for (let fold = best; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  best.classList.add("found");
  best.scrollIntoView({ block: "center" });
}

function resultRow({ page, heading, text, name, lower }, words) {
  const word = words.find((one) => lower.includes(one)) ?? "";
  const at = lower.indexOf(word);
  const start = Math.max(at - BEFORE_MATCH, 0);
  const end = at + word.length;
  const excerpt = element(
    "span", "",
    (start ? "…" : "") + text.slice(start, at),
    element("mark", "", text.slice(at, end)),
    text.slice(end, end + AFTER_MATCH) + (end + AFTER_MATCH < text.length ? "…" : ""),
  );
  const what = element("span", "what", element("b", "", heading), excerpt);
  const row = element("a", "row", what, element("span", "facts", element("span", "tag", page.dataset.kind)));
  row.href = `#${page.id}`;
  const inText = words.filter((one) => !name.includes(one));
  row.addEventListener("click", () => requestAnimationFrame(() => showMatch(page, inText)));
  return row;
}

function search() {
  const words = [...query.value.toLowerCase().matchAll(TERM)].map((found) => plain(found.slice(1).join(""))).filter(Boolean);
  results.hidden = !words.length;
  if (results.hidden) return;
  index ??= buildIndex();
  const rank = ({ name, page }) =>
    words.filter((word) => name.includes(word)).length + page.id.endsWith(`/${words.join("-")}`);
  const found = index
    .filter(({ name, lower }) => words.every((word) => name.includes(word) || lower.includes(word)))
    .map((entry) => ({ ...entry, rank: rank(entry) }))
    .sort((a, b) => b.rank - a.rank);
  const shown = found.slice(0, MOST_RESULTS);
  const said = ["No page has all of these words.", "1 page."][found.length] ?? `${found.length} pages.`;
  const cut = found.length > shown.length ? ` These are the first ${shown.length}.` : "";
  results.querySelector("[role=status]").textContent = said + cut;
  results.querySelector(".rows").replaceChildren(...shown.map((entry) => resultRow(entry, words)));
  scrollTo(0, 0);
}

function stops() {
  return [...(results.hidden ? currentPage() : results).querySelectorAll("a.row, .pair > summary")];
}

function moveFocus(step) {
  const all = stops();
  all[all.indexOf(document.activeElement) + step]?.focus();
}

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  storedTheme(root.dataset.theme);
}

function actionFor({ key, target }) {
  if (key === "ArrowUp" && target.matches("a.row") && target === stops()[0]) return () => query.focus();
  if (!results.hidden || target === query) {
    const inSearch = {
      Escape: () => (arrive(), rememberPlace()),
      ArrowDown: () => moveFocus(1),
      ArrowUp: () => moveFocus(-1),
    }[key];
    if (inSearch) return inSearch;
  }
  if (target === query) {
    return key === "Enter" && !results.hidden ? () => results.querySelector("a")?.click() : undefined;
  }
  if (/^[1-9]$/.test(key)) return () => sections[key - 1]?.click();
  return { "/": () => query.focus(), j: () => moveFocus(1), k: () => moveFocus(-1), t: switchTheme }[key];
}

addEventListener("keydown", (event) => {
  const action = event.ctrlKey || event.metaKey || event.altKey || event.isComposing ? undefined : actionFor(event);
  if (action) {
    event.preventDefault();
    action();
  }
});
// The results go before the browser follows a link, so that it has a page to scroll to.
addEventListener("click", (event) => {
  if (!event.target.closest("a")) return;
  rememberPlace();
  arrive();
});
addEventListener("hashchange", navigated);
addEventListener("scroll", rememberPlace);
query.addEventListener("input", () => (search(), rememberPlace()));
document.getElementById("theme").addEventListener("click", switchTheme);
if (storedTheme()) root.dataset.theme = storedTheme();
root.dataset.scripted = "";
enterPlace();
showPage();
addEventListener("load", showPage);
