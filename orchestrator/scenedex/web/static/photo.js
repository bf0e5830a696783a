// One photo: its objects, and the relations between those that are chosen.

import { $, address, api, element, go, link, outlined, state } from "./common.js";

const dialog = $("photo");
const WORDS = { "covers": "in front of", "covered by": "behind", "part of": "inside" };
const PAIRS_SHOWN = 12;
let wanted;

export async function showPhoto(name) {
  wanted = name;
  if (!name) return dialog.close();
  $("photo-name").textContent = name;
  try {
    const photo = await api("photo", { photo: name });
    if (wanted === name) draw(photo);
  } catch (error) {
    for (const part of ["stage", "objects", "relations"]) $(`photo-${part}`).replaceChildren();
    $("photo-facts").textContent = error.message;
  }
  if (wanted && !dialog.open) dialog.showModal();
}

function draw(photo) {
  const { frame, paths, names, hue } = outlined(photo, "picture", photo.objects);
  frame.style.backgroundImage = `url("${address("api/thumbnail", { photo: photo.photo })}")`;
  let chosen = [];
  const toggle = (number) => {
    chosen = chosen.includes(number) ? chosen.filter((each) => each !== number) : [...chosen.slice(-1), number];
    refresh();
  };
  const buttons = photo.objects.map(({ concept, confidence }, number) =>
    element("button", { "--hue": hue(concept), onclick: () => toggle(number) },
      concept, element("small", {}, `${Math.round(100 * confidence)}%`)));
  paths.forEach((path, number) => (path.onclick = () => toggle(number)));

  function refresh() {
    photo.objects.forEach(({ confidence }, number) => {
      const on = chosen.includes(number);
      buttons[number].setAttribute("aria-pressed", on);
      paths[number].classList.toggle("faint", chosen.length ? !on : confidence < 0.5);
      names[number].hidden = paths[number].classList.contains("faint");
    });
    $("photo-relations").replaceChildren(...relations(photo, chosen));
  }

  refresh();
  $("photo-facts").textContent = [`${photo.width} × ${photo.height}`, photo.taken?.replace("T", " ")].filter(Boolean).join(" · ");
  $("photo-stage").replaceChildren(frame);
  $("photo-objects").replaceChildren(...buttons);
}

function relations(photo, [first, second]) {
  const quoted = (concept) => (/^\p{L}+$/u.test(concept) ? concept : `"${concept}"`);
  const query = ({ a, b }, held) => {
    const [one, other] = [a, b].map((number) => quoted(photo.objects[number].concept));
    return `${one} ${held.map((name) => WORDS[name] ?? name).join(" and ")} ${one === other ? "another " : ""}${other}`;
  };
  const item = (q) => element("li", {}, link({ q }, {}, q));
  if (second !== undefined) {
    const pair = photo.pairs.find(({ a, b }) => a === first && b === second);
    return [
      link({ q: query(pair, pair.relations) }, { id: "arrangement", class: "primary" }, "Search for this arrangement"),
      element("ul", {}, ...pair.relations.map((name) => item(query(pair, [name])))),
    ];
  }
  const sure = ({ a, b }) => photo.objects[a].confidence * photo.objects[b].confidence;
  const pairs = photo.pairs.filter(({ a, b }) => (first === undefined ? a > b : a === first));
  const shown = pairs.sort((one, other) => sure(other) - sure(one)).slice(0, PAIRS_SHOWN);
  return [
    element("p", { class: "muted" }, "Choose two objects to search for their arrangement."),
    element("ul", {}, ...shown.map((pair) => item(query(pair, pair.relations)))),
  ];
}

dialog.onclose = () => state().photo && !dialog.open && go({ ...state(), photo: "" }, true);
dialog.onclick = (event) => event.target === dialog && dialog.close();
$("photo-close").onclick = () => dialog.close();
dialog.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const names = [...$("grid").querySelectorAll("img")].map((image) => image.alt);
  const next = step && names[names.indexOf(wanted) + step];
  if (next) go({ ...state(), photo: next }, true);
};
