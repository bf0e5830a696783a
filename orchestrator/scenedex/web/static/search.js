// The search form and the grid of results.

import { $, address, api, count, element, go, link, outlined } from "./common.js";
import { closeCompletions, words } from "./complete.js";

const PAGE = 24;
const form = $("ask");
const more = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && load(), { rootMargin: "400px" });
let current;

export function showSearch(search) {
  if (current?.key === address("", search)) return;
  current = { search, key: address("", search), seen: new Set(), offset: 0 };
  for (const name of ["q", "folder", "since", "until"]) form.elements[name].value = search[name] ?? "";
  form.elements.loose.checked = Boolean(search.loose);
  more.disconnect();
  for (const id of ["grid", "summary"]) $(id).replaceChildren();
  $("problem").hidden = $("downloads").hidden = true;
  $("welcome").hidden = Boolean(search.q);
  if (search.q) load();
  else welcome().catch((error) => complain(error, search));
}

async function load() {
  const mine = current;
  more.disconnect();
  try {
    const page = await api("search", { ...mine.search, limit: PAGE, offset: mine.offset, outlines: true });
    if (mine !== current) return;
    // A running job may shift the pages, and no photo should show twice.
    const fresh = page.hits.filter((hit) => !mine.seen.has(hit.photo) && mine.seen.add(hit.photo));
    $("grid").append(...fresh.map((hit) => tile(hit, mine.search)));
    summarise(page, mine.search);
    mine.offset += PAGE;
    // The next page waits for this one's pictures, which the user is looking at.
    await Promise.allSettled([...$("grid").querySelectorAll("img")].slice(-PAGE).map((image) => image.decode()));
    if (mine === current && mine.offset < page.total) more.observe($("more"));
  } catch (error) {
    if (mine === current) complain(error, mine.search);
  }
}

function tile(hit, search) {
  const caption = element("div", { class: "caption" },
    element("span", { title: hit.photo }, hit.photo.split("/").at(-1)),
    hit.exact ? "" : element("em", {}, "near miss"),
    element("small", {}, hit.score.toFixed(2)));
  const picture = element("div", { class: "mount" }, outlined(hit, "thumbnail", hit.objects).frame);
  return element("li", { class: hit.exact ? "" : "miss" }, link({ ...search, photo: hit.photo }, {}, picture, caption));
}

function summarise({ total, reading, notes }, search) {
  $("summary").replaceChildren(
    element("strong", { id: "total" }, `${count(total)} photo${total === 1 ? "" : "s"}`),
    element("code", { title: "How the query was read" }, reading),
    ...notes.map((note) => element("span", { class: "muted" }, `Note: ${note}.`)),
    total || search.loose ? "" : link({ ...search, loose: true }, {}, "Show near misses"));
  $("downloads").hidden = !total;
  $("downloads").replaceChildren("Download", ...["CSV", "COCO", "Parquet"].map((name) =>
    element("a", { href: address("api/export", { ...search, format: name.toLowerCase() }), download: "" }, name)));
}

function complain({ message, start = 0, end = 0, suggestions = [] }, search) {
  const letters = [...(search.q ?? "")];
  const [before, wrong, after] = [[0, start], [start, end], [end]].map((span) => letters.slice(...span).join(""));
  const fixes = suggestions.map((word) => link({ ...search, q: before + word + after }, {}, word));
  $("problem").hidden = false;
  $("problem").replaceChildren(
    element("p", {}, `${message[0].toUpperCase()}${message.slice(1)}.`),
    end ? element("code", {}, before, element("mark", {}, wrong || " "), after) : "",
    fixes.length ? element("p", { class: "chips" }, "Did you mean", ...fixes) : "");
}

async function welcome() {
  const { examples, concepts } = await words();
  $("examples").replaceChildren(...examples.map((q) => link({ q }, {}, q)));
  $("concepts").replaceChildren(...concepts.filter((each) => each.photos).slice(0, 80).map(({ concept, photos }) =>
    link({ q: concept }, {}, concept, element("small", {}, count(photos)))));
}

form.onsubmit = (event) => {
  event.preventDefault();
  closeCompletions();
  current = null;
  go(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
};
form.elements.loose.onchange = () => form.requestSubmit();
