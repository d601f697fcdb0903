// What a metric said about one row. `link` names a document, and opens it at a passage.

const percent = (share) => `${Math.round(100 * share)}%`;
const listed = (items) => items.map((item, place) => [place > 0 && ", ", item]);

const CITATION_FAULTS = {
  "no-such-document": "names no document",
  "not-supporting": "does not support this",
  "not-needed": "adds nothing",
};

const passage = (lead, { document: place, text }, link) =>
  html("blockquote", {}, `${lead} `, link(place, text), text && [": ", isolated(text)]);

const badCitation = ({ label, fault }) =>
  html("span", { class: "flag" }, "[", isolated(label), `] ${CITATION_FAULTS[fault]}`);

function claimAccount(claim, link) {
  const flags = [
    claim.unsupported && (claim.verdict ?? "unsupported"),
    claim.contradicted_by && claim.verdict !== "contradicted" && "contradicted",
    Number.isInteger(claim.repeats) && `repeats sentence ${claim.repeats + 1}`,
  ];
  const chances = Object.entries({ support: claim.support, "answers the query": claim.answers })
    .filter(([, chance]) => Number.isFinite(chance))
    .map(([name, chance]) => `${name} ${chance.toFixed(2)}`);
  return html(
    "li",
    {},
    isolated(claim.text),
    html("small", {}, ` ${chances.join(", ")}`),
    flags.map((flag) => flag && html("span", { class: "flag" }, flag)),
    claim.bad_citations?.map(badCitation),
    claim.claim && html("div", { class: "note" }, "Checked as: ", isolated(claim.claim)),
    claim.cited?.length > 0 &&
      html("div", { class: "note" }, "Cites ", listed(claim.cited.map((x) => link(x, claim.text)))),
    claim.evidence &&
      passage(claim.unsupported ? "Closest passage, in" : "Supported by", claim.evidence, link),
    claim.other_evidence?.map((each) => passage("Read with", each, link)),
    claim.contradicted_by && passage("Contradicted by", claim.contradicted_by, link),
  );
}

function missedContent({ text, weight, documents = [] }, link) {
  const places = listed(documents.map((place) => link(place, text)));
  const detail = html("small", {}, ` ${percent(weight)} of the relevant content; in `, places);
  return html("li", {}, text && isolated(text), detail);
}

const claimsAccount = ({ sentences, abstentions, missed, padding }, link) => [
  html(
    "ol",
    {},
    sentences.map((claim) => claimAccount(claim, link)),
  ),
  abstentions?.map((text) => html("p", {}, "Abstains: ", isolated(text))),
  missed?.length > 0 && [
    html("h4", {}, "Missed content"),
    html(
      "ul",
      {},
      missed.map((each) => missedContent(each, link)),
    ),
  ],
  padding > 0 && html("p", {}, `${percent(padding)} of the words echo the query or are pasted.`),
];

function gradeAccount(metric, { grade, reason, probabilities }) {
  const chances = Object.entries(probabilities ?? {})
    .filter(([, chance]) => chance >= 0.005)
    .map(([each, chance]) => `${each}: ${percent(chance)}`);
  return html(
    "p",
    {},
    html("b", {}, `${metric}: `),
    `Grade ${grade} of 5. `,
    reason && isolated(reason),
    chances.length > 0 && html("small", {}, ` (${chances.join(", ")})`),
  );
}

function claimsSummary({ sentences }) {
  if (!sentences.some((claim) => "unsupported" in claim)) return "";
  const supported = sentences.filter((claim) => !claim.unsupported).length;
  return `: ${supported} of ${sentences.length} claims supported`;
}

function explanation(metric, account, link, open) {
  const label = `Why ${metric} gave this score`;
  // A user's own metric may explain itself in any shape.
  if (Array.isArray(account?.sentences) && account.sentences.every((claim) => claim?.text))
    return folded(label + claimsSummary(account), () => claimsAccount(account, link), open);
  if (Number.isFinite(account?.grade)) {
    const grades = Array.isArray(account.repeats) ? account.repeats : [account];
    return grades.map((each) => gradeAccount(metric, each));
  }
  if (typeof account?.failure === "string")
    return html("p", {}, html("b", {}, `${metric}: `), isolated(account.failure));
  const text = JSON.stringify(account, null, 2);
  return text !== "{}" && folded(label, () => html("pre", {}, text), open);
}
