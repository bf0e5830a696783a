// Talking to the API, building elements, and keeping the page's state in its URL.

export const $ = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");

/** Children that are strings become text nodes, so no name or query is ever read as markup. */
export function element(tag, attributes = {}, ...children) {
  const drawn = tag === "svg" || tag === "path";
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Throws an Error that carries the API's fields. */
export async function api(path, parameters, options) {
  const response = await fetch(address(`api/${path}`, parameters), options).catch(() => {
    throw new Error("the server does not answer");
  });
  const body = await response.json().catch(() => ({ error: "the server failed" }));
  if (response.status === 401 && !$("sign-in").open) $("sign-in").showModal();
  if (!response.ok) throw Object.assign(new Error(body.error), body);
  return body;
}

export const state = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(next, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", address("./", next));
  dispatchEvent(new Event("popstate"));
}

/** A real link, which is followed without a reload. */
export function link(next, attributes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(next);
  };
  return element("a", { href: address("./", next), onclick, ...attributes }, ...children);
}

/** A picture with objects outlined and named. It has the photo's shape, so the outlines sit on it. */
export function outlined(photo, source, objects) {
  const concepts = [...new Set(objects.map((each) => each.concept))];
  const hue = (concept) => (47 + 137.5 * concepts.indexOf(concept)) % 360;
  const paths = objects.map((each) => element("path", { d: each.outline ?? "", "--hue": hue(each.concept) }));
  const names = objects.map(({ concept, anchor: [x, y] = [0.5, 0.5] }) =>
    element("span", { class: "name", "--hue": hue(concept), "--x": x, "--y": y }, concept));
  const picture = element("img", { src: address(`api/${source}`, { photo: photo.photo }), alt: photo.photo });
  const drawing = element("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" }, ...paths);
  const frame = element("div", { class: "frame", "--ratio": photo.width / photo.height }, picture, drawing, ...names);
  return { frame, paths, names, hue };
}
