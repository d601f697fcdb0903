// One pasted summary: its fields, and its scores beside the texts that they belong to.

import { byId, element, table } from "./elements.js";
import { forPage } from "./service.js";

const SEPARATOR = /^\s*---+\s*$/m;
const TITLE_CHARACTERS = 50;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

// Parts that are blank are left out: an empty list of documents would be an empty retrieval.
export function pastedRow() {
  const row = { summary: byId("summary").value };
  if (byId("query").value.trim()) row.query = byId("query").value.trim();
  for (const part of ["references", "documents"]) {
    const texts = byId(part).value.split(SEPARATOR).map((text) => text.trim()).filter(Boolean);
    if (texts.length) row[part] = texts;
  }
  return row;
}

export function fillPaste({ summary = "", query = "", references = [], documents = [] }) {
  byId("summary").value = summary;
  byId("query").value = query;
  byId("references").value = references.join("\n---\n");
  byId("documents").value = documents.map(textOf).join("\n---\n");
}

export function pasteTitle({ summary }) {
  const characters = [...summary.trim()];
  return `“${characters.slice(0, TITLE_CHARACTERS).join("")}${characters.length > TITLE_CHARACTERS ? "…" : ""}”`;
}

export function pastedOutcome(row, { systems, warnings }) {
  const lines = Object.entries(Object.values(systems)[0]).map(([column, { value }]) => [column, formatted(value)]);
  const items = warnings.map(({ code, message }) => element("li", {}, `[${code}] ${forPage(message)}`));
  return [
    element("ul", { className: "warnings", ariaLabel: "Warnings" }, items),
    element("div", { id: "scores" }, table(["Column", "Score"], lines)),
    element("div", { id: "matches" }, matches(row)),
  ];
}

const textOf = (document) => document.text ?? document;

function formatted(value) {
  if (value === null) return "n/a";
  return value && Math.abs(value) < 0.00005 ? value.toExponential(1) : value.toFixed(4);
}

function matches({ summary = "", query, references = [], documents = [] }) {
  const sources = documents.map(textOf);
  const against = references.length ? "a reference" : "a document";
  return [
    ...(query ? marked("Query", query, []) : []),
    ...marked("Summary", summary, references.length ? references : sources),
    ...references.flatMap((text, place) => marked(`Reference ${place + 1}`, text, [summary])),
    ...sources.flatMap((text, place) => marked(`Document ${place + 1}`, text, references.length ? [] : [summary])),
    element("p", { className: "note" }, `Words that the summary shares with ${against} are marked. A metric's own matches can differ.`),
  ];
}

const folded = (word) => word.normalize("NFKC").toLowerCase().replaceAll("’", "'");

function marked(title, text, others) {
  const pieces = (whole) => [...segmenter.segment(whole)];
  const shared = new Set(others.flatMap(pieces).filter((piece) => piece.isWordLike).map((word) => folded(word.segment)));
  const box = element("div", { className: "text", dir: "auto", tabIndex: 0 });
  for (const { segment } of pieces(text)) box.append(shared.has(folded(segment)) ? element("mark", {}, segment) : segment);
  return [element("h3", {}, title), box];
}
