// The example browser. Only one page of examples is ever in the document.

const PAGE_ROWS = 20;

const hasSummaries = examples.some((each) => each.summary);
const systemLabel = ({ system, run }) => data.systems[system].label + (run && `, run ${run}`);
const fact = (name, value, kind = "") =>
  html("span", { class: "fact" }, `${name} `, html("b", { class: kind }, value));

function changeFact(name, change, column) {
  const gain = column.direction * change;
  const kind = gain < 0 ? "worse" : gain > 0 ? "better" : "";
  return fact(name, signed(change, column), `change ${kind}`);
}

function exampleHeading({ example, other, baseline, score, difference: gap }, view) {
  const address = addressWith({
    id: example.id,
    column: view.column.name,
    system: data.systems[example.system].name,
    search: null,
    page: null,
    rule: view.rule ? data.rules.indexOf(view.rule) + 1 : null,
    at: "examples",
  });
  const link = html("a", { href: address, title: "Link to this example" }, example.id || "(no id)");
  return html(
    "div",
    { class: "heading" },
    html("h3", {}, link),
    other && changeFact("difference", gap, view.column),
    baseline !== null && [
      fact("baseline", formatted(baseline, view.column)),
      changeFact("change", difference(score, baseline), view.column),
    ],
    example.query && html("div", { class: "query" }, textBox(example.query, example.query)),
  );
}

function summaryPane(example, { column, target }) {
  const heading = html(
    "h4",
    {},
    isolated(systemLabel(example)),
    fact(scaledName(column), formatted(column.scores[example.row], column), "score"),
    target && fact(scaledName(target), formatted(target.values[example.row], target)),
  );
  const text = hasSummaries && sharedWords(example.summary, referencesShown(example, column));
  return html("div", { class: "pane summary" }, heading, text);
}

// Shows the references that gave the scores, or all of them if no single one did.
function referencePane(sides, column) {
  const { references } = sides[0];
  const all = references.map((_, place) => place);
  const scoredFor = (place) =>
    sides.filter((side) => side.references[scoredReference(side, column)] === references[place]);
  const known = sides.every((side) => scoredReference(side, column) >= 0);
  const shown = known ? all.filter((place) => scoredFor(place).length > 0) : all;
  const rest = all.filter((place) => !shown.includes(place));

  function reference(place) {
    const scored = known ? scoredFor(place) : [];
    const whose = sides.length > 1 ? ` of ${scored.map(systemLabel).join(" and ")}` : "";
    const heading = html(
      "h4",
      {},
      all.length > 1 ? `Reference ${place + 1} of ${all.length}` : "Reference",
      scored.length > 0 && html("small", {}, `gives the score${whose}`),
    );
    const summaries = (scored.length > 0 ? scored : sides).map((side) => side.summary);
    return [heading, sharedWords(references[place], summaries)];
  }

  const scrolls = shown.length > 2 ? { class: "several", tabindex: 0 } : {};
  return html(
    "div",
    { class: "pane references" },
    html("div", scrolls, shown.map(reference)),
    rest.length > 0 && folded(`${rest.length} more`, () => rest.map(reference)),
  );
}

// The claims of the column's own metric are open where the reader has come to look for a cause.
function accountPane(example, view, named) {
  const { list, link } = documentList(example);
  const looking = view.id !== null || Boolean(view.rule) || examples.length === 1;
  const accounts = Object.entries(example.explanations).map(([metric, account]) =>
    explanation(metric, account, link, looking && metric === view.column.metric),
  );
  const parts = [...accounts, list].filter(Boolean);
  const heading = named && html("h4", {}, isolated(systemLabel(example)));
  return parts.length > 0 && html("div", { class: "pane explanation" }, heading, parts);
}

// Two summaries that have nothing to explain share one list of their common documents.
function accountPanes(sides, view) {
  const [first, last] = [sides[0], sides.at(-1)];
  const shared =
    sides.every((side) => Object.keys(side.explanations).length === 0) &&
    first.documents.length === last.documents.length &&
    first.documents.every((source, place) => source === last.documents[place]);
  if (!shared) return sides.map((side) => accountPane(side, view, sides.length > 1));
  const summary = sides.map((side) => side.summary).join("\n");
  return [accountPane({ ...first, summary }, view, false)];
}

function exampleCard(entry, view) {
  const sides = [entry.example, entry.other].filter(Boolean);
  const references = entry.example.references.length > 0 && referencePane(sides, view.column);
  const summaries = sides.map((side) => summaryPane(side, view));
  const accounts = accountPanes(sides, view);
  return html(
    "article",
    { class: "example" },
    exampleHeading(entry, view),
    html("div", { class: "panes" }, summaries, references),
    accounts.some(Boolean) && html("div", { class: "panes accounts" }, accounts),
  );
}

// Says what the list holds, where the controls do not.
function selectionNote(entries, { id, rule, system, against, column }) {
  if (id !== null) {
    const all = addressWith({ id: null, page: null, at: "examples" });
    const found = examplesById.has(id) ? "Showing only id " : "This report has no row with id ";
    return [found, isolated(id), ". ", html("a", { href: all }, "Show every id")];
  }
  if (rule) return [html("b", {}, rule.title), `: ${rule.reason}. These are its worst rows.`];
  if (against === null) return [];
  const count = (sign) =>
    grouped(entries.filter((x) => x.difference !== null && Math.sign(x.difference) === sign).length);
  const [own, other] = [system, against].map((place) => data.systems[place]?.label);
  return [
    `The difference is ${own ?? "each system"} minus ${other}, in ${column.name}. `,
    `It is negative on ${count(-1)}, zero on ${count(0)} and positive on ${count(1)}.`,
  ];
}

const lastPage = (entries) => Math.max(1, Math.ceil(entries.length / PAGE_ROWS));

function showExamples(entries, view) {
  const start = (view.page - 1) * PAGE_ROWS;
  const shown = entries.slice(start, start + PAGE_ROWS);
  refill(
    byId("browser"),
    shown.map((entry) => exampleCard(entry, view)),
  );
  refill(byId("selection"), selectionNote(entries, view));
  byId("position").textContent = entries.length
    ? `${grouped(start + 1)}–${grouped(start + shown.length)} of ${grouped(entries.length)}`
    : "No match";
  byId("previous").disabled = view.page === 1;
  byId("next").disabled = byId("more").hidden = view.page === lastPage(entries);
  byId("export-examples").hidden = entries.length === 0;
}
