// Saves tables, charts and the selected examples as files.

const MEDIA_TYPES = { csv: "text/csv", tex: "application/x-tex", svg: "image/svg+xml" };
const FORMAT_NAMES = { csv: "CSV", tex: "LaTeX", svg: "SVG" };

function exportButton(title, extension, content) {
  function save() {
    const stem = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
    // Without a byte-order mark, Excel garbles every accent and curly quotation mark.
    const parts = [extension === "csv" ? "\ufeff" : "", content()];
    const file = new Blob(parts, { type: `${MEDIA_TYPES[extension]};charset=utf-8` });
    const href = URL.createObjectURL(file);
    html("a", { href, download: `${[...stem].slice(0, 60).join("")}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const label = `Save as ${FORMAT_NAMES[extension]}`;
  return button(label, save, { "aria-label": `${label}: ${title}` });
}

// A spreadsheet would run text that starts like a formula, so that gets an apostrophe before it.
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function examplesCsv(entries, { column, target, against }) {
  const other = against !== null && data.systems[against].name;
  const score = scaledName(column);
  const fields = [
    ["id", (x) => x.id],
    ["system", (x) => data.systems[x.example.system].name],
    entries.some((x) => x.example.run) && ["run", (x) => x.example.run],
    [score, (x) => x.score],
    other && [`${score} of ${other}`, (x) => x.other && column.scores[x.other.row]],
    other && ["difference", (x) => x.difference && Number(x.difference.toPrecision(10))],
    entries.some((x) => x.baseline !== null) && ["baseline", (x) => x.baseline],
    target && target.name !== column.name && [scaledName(target), (x) => x.target],
    ["query", (x) => x.example.query],
    ["summary", (x) => x.example.summary],
    other && [`summary of ${other}`, (x) => x.other?.summary],
    ["reference", (x) => referencesShown(x.example, column).join("\n\n")],
  ].filter(Boolean);
  const lines = [
    fields.map(([name]) => name),
    ...entries.map((entry) => fields.map(([, value]) => value(entry))),
  ];
  return lines.map((line) => `${line.map(csvField).join(",")}\n`).join("");
}

// The chart's own attributes hold its light colours, so the file needs no style sheet.
function chartSvg(chart) {
  const copy = chart.cloneNode(true);
  const { width, height } = chart.viewBox.baseVal;
  copy.prepend(svg("title", {}, chart.getAttribute("aria-label")));
  filled(copy, { width, height }, []);
  // XML has no way to write these two code points.
  return new XMLSerializer().serializeToString(copy).replace(/[\ufffe\uffff]/g, "\ufffd");
}
