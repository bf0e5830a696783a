// Show whatever the URL names.

import { $, api, go, state } from "./common.js";
import { showJobs } from "./jobs.js";
import { showPhoto } from "./photo.js";
import { showSearch } from "./search.js";

function route() {
  const { view, photo, ...search } = state();
  $("search-view").hidden = view === "jobs";
  $("jobs-view").hidden = view !== "jobs";
  document.title = search.q ? `${search.q} · Scenedex` : "Scenedex";
  showJobs(view === "jobs");
  if (view !== "jobs") showSearch(search);
  showPhoto(photo);
}

$("jobs-link").onclick = (event) => {
  event.preventDefault();
  go({ view: "jobs" });
};

$("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await api("session", {}, { method: "POST", headers: { Authorization: `Bearer ${event.target.token.value.trim()}` } });
    location.reload();
  } catch {
    event.target.querySelector("p").textContent = "That is not the token.";
  }
};

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  $("query").select();
});
addEventListener("popstate", route);
route();
