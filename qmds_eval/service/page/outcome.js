// A finished job: its title, downloads and report.

import { byId, dated, element } from "./elements.js";
import { titleOf } from "./jobs.js";
import { pastedOutcome } from "./paste.js";
import { asJson, call, get } from "./service.js";

const URL_LIFETIME_MS = 60_000;

let report = "";

// Fetches everything first, so that the page never shows parts of two jobs. Returns a pasted row.
export async function showOutcome(job, signal) {
  const fetched = (part) => get(`jobs/${job.id}/${part}`, signal);
  const parts = job.single ? ["report", "result", "result?format=saved"] : ["report"];
  const [html, scores, saved] = await Promise.all(parts.map(fetched));
  // A saved result has a header, and then a line for each row.
  const row = saved && JSON.parse((await saved.text()).split("\n")[1]).row;
  const [text, pasted] = [await html.text(), row ? pastedOutcome(row, await asJson(scores)) : []];
  signal.throwIfAborted();

  const title = job.compare ? `Comparison of the systems in ${titleOf(job)}` : `Scores of ${titleOf(job)}`;
  const baseline = job.baseline === null ? "" : ` Baseline: ${job.baseline}.`;
  const documents = job.documents ? "" : " The report leaves out the documents, but saved.jsonl has them.";
  document.title = `${title} · qmds-eval`;
  byId("outcome-title").textContent = title;
  byId("outcome-note").textContent = `Metrics: ${(job.metrics ?? ["rouge"]).join(", ")}.${baseline} Kept until ${dated(1000 * job.expires)}.${documents}`;
  byId("pasted").replaceChildren(...pasted);
  byId("downloads").replaceChildren("Download", ...downloads(job));
  byId("outcome").hidden = false;
  report = text;
  byId("frame").replaceChildren();
  byId("report").open = !row;
  showReport();
  return row;
}

export function hideOutcome() {
  document.title = "qmds-eval";
  byId("outcome").hidden = true;
  byId("frame").replaceChildren();
}

// Chromium can leave a sandboxed frame blank if it was loaded while hidden.
export function showReport() {
  if (!byId("report").open || byId("frame").firstChild) return;
  const frame = element("iframe", { title: "Report", sandbox: "allow-scripts allow-downloads", src: "page/frame.html" });
  // A sandboxed frame has no origin to address.
  frame.onload = () => frame.contentWindow.postMessage(report, "*");
  byId("frame").append(frame);
}

// These are buttons, since a link could not send the token.
function downloads(job) {
  const stem = job.name ? `${job.name.replace(/(\.\w+)?(\.gz)?$/, "")}-` : "";
  const main = job.compare ? "comparison" : "scores";
  const files = {
    [`${main}.csv`]: "result?format=csv",
    [`${main}.json`]: "result",
    "per_example.csv": "result?format=per_example_csv",
    "per_example.jsonl": "result?format=per_example",
    "report.html": "report",
    "saved.jsonl": "result?format=saved",
  };
  return Object.entries(files).map(([name, part]) =>
    element("button", { type: "button", onclick: () => download(`jobs/${job.id}/${part}`, stem + name) }, name));
}

async function download(path, name) {
  byId("not-downloaded").textContent = "";
  try {
    const href = URL.createObjectURL(await call("GET", path));
    element("a", { download: name, href }).click();
    setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MS);
  } catch (error) {
    byId("not-downloaded").textContent = error.message;
  }
}
