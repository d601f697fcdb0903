// Chooses and orders the examples of a view.

const collator = new Intl.Collator("en", { numeric: true });
const sources = data.documents.map(([id, title, text, leftOut]) => ({
  id: data.texts[id],
  title: data.texts[title],
  text: text === null ? null : data.texts[text],
  leftOut,
}));
const examples = data.rows.map(
  ([id, system, run, query, summary, references, documents, explanations], row) => ({
    row,
    id,
    system,
    run,
    query: data.texts[query],
    summary: data.texts[summary],
    references: references.map((place) => data.texts[place]),
    documents: documents.map((place) => sources[place]),
    explanations,
  }),
);
const examplesById = new Map(examples.map((each) => [each.id, []]));
for (const each of examples) examplesById.get(each.id).push(each);

// The other system's row for the same input: that of the same run, if it has one.
function counterpart(example, system) {
  const candidates = examplesById.get(example.id).filter((each) => each.system === system);
  return candidates.find((each) => each.run === example.run) ?? candidates[0];
}

// Scores are stored to twelve digits, so anything finer is a rounding error.
function difference(after, before) {
  if (after === null || before === null) return null;
  return Math.abs(after - before) <= 1e-10 * Math.abs(before) ? 0 : after - before;
}

// A phrase that is copied from the page has one space where its text has several, or a line break.
const searchable = (text) => comparable(text).replace(/\s\s+|[\t\n]/g, " ");

const searchableTexts = new Map();
function holds(text, search) {
  if (!searchableTexts.has(text)) searchableTexts.set(text, searchable(text));
  return searchableTexts.get(text).includes(search);
}

// An entry is an example with its score, and with what the view sets it against.
function entryOf(example, { column, target, against }, baseline = null) {
  const other = against === null ? undefined : counterpart(example, against);
  const score = column.scores[example.row];
  return {
    example,
    other,
    score,
    baseline,
    difference: other ? difference(score, column.scores[other.row]) : null,
    target: target?.values[example.row],
    id: example.id,
  };
}

function selectEntries(view) {
  const { rule, system, against, id, sort } = view;
  const search = searchable(view.search);
  const matches = ({ example, other }) =>
    [example.id, example.query, example.summary, other?.summary ?? "", ...example.references].some(
      (text) => holds(text, search),
    );
  const entries = (
    rule
      ? rule.rows.map(([row, baseline]) => entryOf(examples[row], view, baseline))
      : examples
          .filter((each) => (system === null ? each.system !== against : each.system === system))
          .map((each) => entryOf(each, view))
  ).filter((entry) => (id === null || entry.id === id) && (!search || matches(entry)));
  if (sort === "worst") return entries;
  if (sort === "id") return entries.sort((a, b) => collator.compare(a.id, b.id));
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  return entries.sort(
    (a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]),
  );
}

// The place of the reference that gave a column's score, or -1 if no single one is known to have.
const scoredReference = (example, column) => column.references?.[example.row] ?? -1;

function referencesShown(example, column) {
  const place = scoredReference(example, column);
  return place < 0 ? example.references : [example.references[place]];
}
