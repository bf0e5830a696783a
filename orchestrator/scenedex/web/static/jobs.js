// The newest job, refreshed while it is on show.

import { $, api, count, element } from "./common.js";

let timer;
let listed;

export function showJobs(shown) {
  clearTimeout(timer);
  if (shown) refresh();
}

async function refresh() {
  try {
    const job = await api("status");
    const version = `${job.job} ${job.state} ${job.failed}`;
    if (version !== listed) drawFailures(await api("failures"));
    listed = version;
    drawJob(job);
  } catch (error) {
    $("job-message").textContent = error.message;
  }
  clearTimeout(timer);
  if (!$("jobs-view").hidden) timer = setTimeout(refresh, 1000);
}

function figures(id, entries) {
  $(id).replaceChildren(...entries.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", { "data-name": name }, value))));
}

function duration(seconds) {
  if (seconds === null) return "–";
  return seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function drawJob(job) {
  const busy = job.retrying || ["queued", "running"].includes(job.state);
  $("job-state").textContent = `${job.job}: ${job.state}`;
  $("job-message").textContent = job.message;
  Object.assign($("job-progress"), { max: job.discovered || 1, value: job.discovered - job.pending });
  figures("job-counts", [
    ...["discovered", "indexed", "skipped", "failed", "pending"].map((name) => [name, count(job[name])]),
    ["photos a second", job.state === "running" ? job.rate.toFixed(1) : "–"],
    ["time left", duration(job.seconds_left)],
  ]);
  figures("job-stages", ["segment", "features", "label", "index"].map((name) => [name, count(job.stages[name] ?? 0)]));
  $("job-workers").textContent = `${job.workers.join(", ") || "None is at work"}.`;
  $("flower").href = job.flower;
  $("retry").disabled = busy || !job.failed;
}

function drawFailures(groups) {
  const drawn = groups.map(({ cause, count: total, photos }) =>
    element("details", total <= 5 ? { open: "" } : {},
      element("summary", {}, `${cause} (${count(total)})`),
      element("ul", {}, ...photos.map(({ photo, stage, attempts }) =>
        element("li", {}, photo, element("small", {}, `stage ${stage}, attempts ${attempts}`))))));
  $("failures").replaceChildren(...(drawn.length ? drawn : ["No photo has failed."]));
}

$("retry").onclick = async () => {
  $("retry").disabled = true;
  await api("retry", {}, { method: "POST" }).then(refresh, (error) => ($("job-message").textContent = error.message));
};
