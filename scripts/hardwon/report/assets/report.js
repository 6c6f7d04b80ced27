// Search, keys and the theme. Pages and links work without it. It only ever writes text, not HTML.
"use strict";

const MOST_RESULTS = 50;
const BEFORE_MATCH = 50;
const AFTER_MATCH = 130;

const root = document.documentElement;
const query = document.getElementById("query");
const results = document.getElementById("results");
const sections = [...document.querySelectorAll("nav a")];
const title = document.title;
let index;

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
  showPage();
  currentPage().querySelector("h1").focus({ preventScroll: true });
}

// Back and Forward come to what was on the screen: the search, and how far it was scrolled.
function rememberPlace() {
  history.replaceState({ query: query.value, scroll: scrollY }, "");
}

function navigated() {
  const place = history.state;
  arrive();
  if (!place) return;
  query.value = place.query;
  search();
  requestAnimationFrame(() => scrollTo(0, place.scroll));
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

function buildIndex() {
  return [...document.querySelectorAll(".page[data-kind]")].map((page) => {
    const heading = page.querySelector("h1").textContent;
    // Rows and charts belong to other pages, which would then be found twice.
    const own = page.querySelectorAll(":scope > :not(h1, h2, .crumbs, .rows, figure.card)");
    const text = [...own].map((part) => part.textContent).join(" ").replace(/\s+/g, " ").trim();
    const name = `${heading} ${page.id.split("/").pop()}`.toLowerCase();
    return { page, heading, text, name, lower: text.toLowerCase() };
  });
}

function resultRow({ page, heading, text, lower }, words) {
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
  return row;
}

function search() {
  const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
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

function moveFocus(step) {
  const within = results.hidden ? currentPage() : results;
  const stops = [...within.querySelectorAll("a.row, .pair > summary")];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
}

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  storedTheme(root.dataset.theme);
}

function actionFor({ key, target }) {
  if (!results.hidden || target === query) {
    const inSearch = {
      Escape: arrive,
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
query.addEventListener("input", search);
document.getElementById("theme").addEventListener("click", switchTheme);
if (storedTheme()) root.dataset.theme = storedTheme();
root.dataset.scripted = "";
showPage();
addEventListener("load", showPage);
