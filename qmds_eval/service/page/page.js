// Submits the form, and shows the job that the address names.

import { byId, setText } from "./elements.js";
import { addressOf, causeOf, deleteJob, hasEnded, idInAddress, jobEvents, listJobs, markCurrent, progressOf, remember, titleOf } from "./jobs.js";
import { chooseMetrics, chosenMetrics, offerMetrics } from "./metrics.js";
import { hideOutcome, showOutcome, showReport } from "./outcome.js";
import { fillPaste, pastedRow, pasteTitle } from "./paste.js";
import { asJson, call, connection, get, pause, query, token, useToken } from "./service.js";
import { chosenFile, compareOptions, connectUpload, limitUploads, readOptions } from "./upload.js";

// The job that this tab submitted last. It is shown once it is done, even after a reload.
const AWAITED = "qmds-eval.awaited";
const POLL_MS = 1000;

const source = byId("form").elements.source;
const awaited = () => sessionStorage.getItem(AWAITED);
const showError = (message) => (byId("error").textContent = message);

// What is on its way to the service, by source. A pasted summary does not wait for a file to arrive.
const sending = new Map();
let opening = new AbortController();
// The form's texts as they were scored, while a pasted summary's scores are shown.
let scoredTexts = null;

function showProgress(progress) {
  byId("cancel").hidden = byId("progress").hidden = !progress;
  setText(byId("stage"), progress?.text ?? "");
  if (progress?.share) byId("progress").value = progress.share;
  else byId("progress").removeAttribute("value");
}

function stopWaiting() {
  sessionStorage.removeItem(AWAITED);
  if (!sending.size) showProgress(null);
}

async function jobInForm() {
  if (source.value === "paste") {
    const row = pastedRow();
    return { title: pasteTitle(row), body: JSON.stringify(row), options: [["single", true], ["input_format", "jsonl"]] };
  }
  const file = await chosenFile();
  return { title: file.name, body: file, options: [...readOptions(file), ...compareOptions()] };
}

// The last result stays in view until this job has one of its own.
async function submit() {
  const kind = source.value;
  if (sending.has(kind)) return;
  const { signal } = sending.set(kind, new AbortController()).get(kind);
  showError("");
  try {
    const { title, body, options } = await jobInForm();
    const specs = chosenMetrics().map((spec) => ["metric", spec]);
    if (!specs.length) throw new Error("Choose a metric.");
    if (byId("no-documents").checked) options.push(["documents", "false"]);
    stopWaiting();
    const sent = (share) => showProgress({ text: `Sending: ${Math.floor(100 * share)}%`, share });
    sent(0);
    const job = await asJson(await call("POST", `jobs?${query([...specs, ...options])}`, { body, signal, sent }));
    sessionStorage.setItem(AWAITED, job.id);
    byId("announcement").textContent = `Started on ${title}.`;
    remember(job.id, title);
  } catch (error) {
    showError(signal.aborted ? "Cancelled." : error.message);
  }
  sending.delete(kind);
  if (!awaited()) stopWaiting();
}

async function cancel() {
  const id = awaited();
  if (sending.size) return sending.forEach((each) => each.abort());
  await deleteJob(id);
  if (awaited() !== id) showError("Cancelled.");
  byId("score").focus();
}

function onStatus({ detail: job }) {
  if (job.id !== awaited()) return;
  if (!hasEnded(job)) return showProgress(progressOf(job));
  stopWaiting();
  if (job.error) return showError(causeOf(job));
  history.pushState(null, "", addressOf(job.id));
  byId("announcement").textContent = `Finished ${titleOf(job)}.`;
  // The user may have typed on while it ran, and may still be typing.
  openAddress({ keepForm: true });
}

function onGone({ detail: id }) {
  if (id === awaited()) stopWaiting();
  if (id !== idInAddress()) return;
  history.replaceState(null, "", location.pathname);
  hideOutcome();
}

// Waits for a job, which may not be on this browser's list.
async function ended(id, signal) {
  for (;;) {
    const job = await asJson(await get(`jobs/${id}`, signal));
    if (hasEnded(job)) return job;
    byId("notice").textContent = `${titleOf(job)} is not finished yet. Its result will appear here.`;
    await pause(POLL_MS);
  }
}

async function openAddress({ keepForm = false } = {}) {
  opening.abort();
  const { signal } = (opening = new AbortController());
  const id = idInAddress();
  hideOutcome();
  markCurrent();
  byId("notice").textContent = "";
  if (!id) return;
  try {
    const job = await ended(id, signal);
    if (job.error) throw new Error(`${titleOf(job)} failed: ${causeOf(job)}`);
    const row = await showOutcome(job, signal);
    byId("notice").textContent = "";
    if (row && !keepForm) {
      fillPaste(row);
      chooseMetrics(job.metrics ?? []);
      source.value = "paste";
    }
    scoredTexts = row && textsOf(row);
    showForm();
    if (keepForm && document.activeElement.matches("textarea")) return;
    byId("outcome-title").focus({ preventScroll: true });
    byId("outcome").scrollIntoView();
  } catch (error) {
    if (signal.aborted) return;
    byId("notice").textContent = error.message;
    byId("notice").scrollIntoView({ block: "nearest" });
  }
}

const textsOf = ({ summary, query, references, documents }) => JSON.stringify([summary, query, references, documents]);

function showForm() {
  const pasting = source.value === "paste";
  [byId("paste").hidden, byId("upload").hidden] = [!pasting, pasting];
  byId("score").textContent = !pasting && byId("compare").checked ? "Compare" : "Score";
  const stale = pasting && scoredTexts && scoredTexts !== textsOf(pastedRow());
  setText(byId("stale"), stale ? "You have changed the text in the form. These scores are for the text shown below." : "");
}

async function start() {
  try {
    const { metrics, limits } = await asJson(await get("metrics"));
    offerMetrics(metrics);
    limitUploads(limits.upload_bytes);
  } catch (error) {
    if (error.code !== "unauthorized") byId("offline").textContent = error.message;
    return;
  }
  [byId("sign-in").hidden, byId("workspace").hidden] = [true, false];
  showForm();
  listJobs();
  openAddress();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("form", submit);
onSubmit("sign-in", () => {
  useToken(byId("token").value.trim());
  start();
});
connection.addEventListener("unauthorized", () => {
  [byId("sign-in").hidden, byId("workspace").hidden] = [false, true];
  byId("wrong-token").textContent = token() ? "That is not the service's token." : "";
});
connection.addEventListener("offline", () =>
  setText(byId("offline"), "The service cannot be reached. Your jobs are kept, and the page keeps trying."));
connection.addEventListener("online", () => setText(byId("offline"), ""));
jobEvents.addEventListener("status", onStatus);
jobEvents.addEventListener("gone", onGone);
jobEvents.addEventListener("problem", ({ detail }) => showError(detail));
for (const type of ["input", "change"]) byId("form").addEventListener(type, showForm);
byId("file").addEventListener("change", () => showError(""));
byId("cancel").addEventListener("click", cancel);
byId("report").addEventListener("toggle", showReport);
addEventListener("hashchange", () => byId("workspace").hidden || openAddress());
addEventListener("storage", () => byId("workspace").hidden || listJobs());
history.scrollRestoration = "manual";
connectUpload();
start();
