// Complete concepts and relations in the search box.

import { $, api, count, element } from "./common.js";

const box = $("query");
const list = $("completions");
let asked;
let chosen = -1;

export const words = () => (asked ??= api("words"));

/** Phrases that the text before the caret may be the start of. After a concept, any relation. */
function candidates(before, { concepts, relations }) {
  const things = concepts.filter((each) => each.photos).flatMap((each) =>
    [each.concept, ...each.synonyms].map((phrase) => ({ phrase, hint: `${count(each.photos)} photos` })));
  const links = relations.map((phrase) => ({ phrase, hint: "relation" }));
  const ends = (options, text) => options.some(({ phrase }) => [" ", "s "].some((end) => ` ${text}`.endsWith(` ${phrase}${end}`)));
  for (const { index } of before.matchAll(/(?<=^|[\s(])[^\s(]/g)) {
    const typed = before.slice(index);
    const options = ends(things, before.slice(0, index)) ? [...links, ...things] : [...things, ...links];
    const found = options.filter(({ phrase }) => phrase.startsWith(typed) && phrase !== typed);
    if (found.length) return [index, found];
  }
  return [before.length, ends(things, before) ? links : ends(links, before) ? things : []];
}

function offer(options) {
  list.replaceChildren(...options);
  list.hidden = !options.length;
  box.setAttribute("aria-expanded", !list.hidden);
  choose(-1);
}

function choose(number) {
  chosen = number;
  [...list.children].forEach((option, each) => option.setAttribute("aria-selected", each === chosen));
  box.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
}

async function complete() {
  const known = await words().catch(() => null);
  if (!known || !box.dataset.typing) return;
  const caret = box.selectionStart;
  const [start, found] = candidates(box.value.slice(0, caret).toLowerCase(), known);
  offer(found.slice(0, 8).map(({ phrase, hint }, number) => {
    const onmousedown = (event) => {
      event.preventDefault();
      box.setRangeText(`${phrase} `, start, caret, "end");
      complete();
    };
    return element("li", { id: `option-${number}`, role: "option", onmousedown }, phrase, element("small", {}, hint));
  }));
}

export function closeCompletions() {
  delete box.dataset.typing;
  offer([]);
}

box.oninput = () => {
  box.dataset.typing = "yes";
  complete();
};
box.onblur = closeCompletions;
box.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const options = list.children;
  if (!options.length) return;
  if (step) choose(chosen < 0 && step < 0 ? options.length - 1 : (chosen + step + options.length) % options.length);
  else if (event.key === "Escape") closeCompletions();
  else if (["Enter", "Tab"].includes(event.key) && chosen >= 0) options[chosen].onmousedown(event);
  else return;
  event.preventDefault();
};
