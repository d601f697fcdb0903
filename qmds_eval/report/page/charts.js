// Intervals, distributions and scatter plots for the chosen column.

const WIDEST = 600;
const NARROWEST = 280;
const ROW = 26;
const AXIS = 44;
const CHARACTER = 7;
const MOST_POINTS = 3000;
const MOST_LABELLED_POINTS = 10;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

// These attributes colour a saved chart. On the page, the style sheet overrides them by class.
const LOOKS = {
  label: { fill: "#1c2128" },
  tick: { fill: "#59636e", "font-size": 11 },
  grid: { stroke: "#d8dee4" },
  whisker: { stroke: "#1d6fb8", "stroke-width": 2 },
  dot: { fill: "#1d6fb8" },
  cloud: { fill: "#1d6fb8", opacity: 0.3 },
  bar: { fill: "#1d6fb8", opacity: 0.7 },
  significant: { fill: "#b34d05", "font-weight": 700 },
};
const look = (name) => ({ class: name, ...LOOKS[name] });

// A chart is drawn to fit a narrow screen, since scaling it down would shrink its text.
const chartWidth = () => Math.max(NARROWEST, Math.min(WIDEST, byId("figures").clientWidth));

function scale(values, start, end) {
  const known = values.filter((value) => value !== null);
  let [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const room = 0.04 * (high - low) || 0.5;
  [low, high] = [low - room, high + room];
  const place = (value) => start + ((value - low) / (high - low)) * (end - start);
  // A round step is up to 2.5 times the least, so this leaves two ticks or more.
  const least = (high - low) / Math.max(5, Math.abs(end - start) / 60);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5].map((each) => each * power).find((each) => each >= least) ?? 10 * power;
  const first = Math.ceil(low / step);
  place.ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) =>
    Number(((first + index) * step).toPrecision(10)),
  );
  place.middle = (start + end) / 2;
  return place;
}

function horizontalAxis(x, bottom, name) {
  const text = (kind, across, down, content) =>
    svg("text", { ...look(kind), x: across, y: bottom + down, "text-anchor": "middle" }, content);
  const ticks = x.ticks.map((tick) => [
    svg("line", { ...look("grid"), x1: x(tick), x2: x(tick), y1: 0, y2: bottom }),
    text("tick", x(tick), 16, tick),
  ]);
  return [ticks, text("label", x.middle, 36, name)];
}

function figure(id, caption, height, parts, note) {
  const frame = { viewBox: `0 0 ${chartWidth()} ${height}`, role: "img", "aria-label": caption };
  const chart = svg("svg", { ...frame, "font-family": "sans-serif", "font-size": 12 }, parts);
  const save = exportButton(caption, "svg", () => chartSvg(chart));
  return html(
    "figure",
    { id },
    html("figcaption", {}, caption),
    chart,
    note && html("p", { class: "note" }, note),
    html("p", { class: "exports" }, save),
  );
}

// Names often differ only at their ends, as model-8b and model-70b do, so the middle is cut.
function shortened(name, room) {
  const letters = [...name];
  if (letters.length <= room) return name;
  const end = Math.floor(room / 2);
  return [...letters.slice(0, room - end - 1), "…", ...letters.slice(-end)].join("");
}

// A chart with a line for each system, the best first. `draw` fills in one line.
function systemChart(column, values, draw) {
  const systems = column.systems.map((x, index) => ({ ...x, name: data.systems[index].label }));
  systems.sort(
    (a, b) => (a.value === null) - (b.value === null) || column.direction * (b.value - a.value),
  );
  const longest = Math.max(...systems.map((system) => system.name.length));
  const room = Math.floor(chartWidth() / 3 / CHARACTER);
  const left = 16 + CHARACTER * Math.min(longest, room);
  const x = scale(values, left, chartWidth() - 40);
  const lines = systems.map((system, index) => {
    const y = ROW * (index + 0.5);
    const label = shortened(system.name, room);
    const [value, low, high] = ["value", "low", "high"].map((x) => formatted(system[x], column));
    const hint = `${system.name}: ${value} [${low}, ${high}], n = ${system.n}`;
    const name = svg("text", { ...look("label"), x: left - 8, y: y + 4, "text-anchor": "end" }, label);
    return svg("g", {}, svg("title", {}, hint), name, system.value !== null && draw(system, x, y));
  });
  const bottom = ROW * systems.length;
  return [bottom + AXIS, [horizontalAxis(x, bottom, scaledName(column)), lines]];
}

function intervalChart(column) {
  const values = column.systems.flatMap((system) => [system.value, system.low, system.high]);
  const chart = systemChart(column, values, ({ value, low, high, mark }, x, y) => [
    svg("line", { ...look("whisker"), x1: x(low ?? value), x2: x(high ?? value), y1: y, y2: y }),
    svg("circle", { ...look("dot"), cx: x(value), cy: y, r: 4 }),
    mark && svg("text", { ...look("significant"), x: x(high ?? value) + 7, y: y + 4 }, mark),
  ]);
  return figure(
    "intervals",
    `${scaledName(column)}: score and ${data.interval}`,
    ...chart,
    data.legend && `${data.legend}.`,
  );
}

function distributionChart(column) {
  const [low, high] = column.range;
  const chart = systemChart(column, column.range, ({ counts }, x, y) => {
    const width = (x(high) - x(low)) / counts.length;
    const tallest = Math.max(...counts);
    return counts.map((count, bin) => {
      const height = Math.max(1, ((ROW - 5) * count) / tallest);
      const box = {
        x: x(low) + bin * width,
        y: y + ROW / 2 - 2 - height,
        width: width - 1,
        height,
      };
      return count > 0 && svg("rect", { ...look("bar"), ...box });
    });
  });
  const caption = `${scaledName(column)}: distribution over the examples`;
  return figure("distributions", caption, ...chart);
}

// `points` are [x, y, name].
function scatterPlot(id, caption, points, names, dense, note) {
  const [left, bottom, width] = [62, 300, chartWidth()];
  const known = points.filter(([x, y]) => x !== null && y !== null);
  // Every second point would be of one system only, where two systems' rows alternate.
  const shown = known.filter((_, index) => (index * GOLDEN_RATIO) % 1 < MOST_POINTS / known.length);
  const x = scale(
    shown.map((point) => point[0]),
    left,
    width - 20,
  );
  const y = scale(
    shown.map((point) => point[1]),
    bottom,
    8,
  );
  const labelled = !dense && shown.length <= MOST_LABELLED_POINTS;
  const centred = { ...look("label"), "text-anchor": "middle" };
  const parts = [
    horizontalAxis(x, bottom, names[0]),
    y.ticks.map((tick) => [
      svg("line", { ...look("grid"), x1: left, x2: width - 20, y1: y(tick), y2: y(tick) }),
      svg("text", { ...look("tick"), x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    svg("text", { ...centred, transform: `translate(14 ${bottom / 2}) rotate(-90)` }, names[1]),
    shown.map(([across, up, name]) => {
      const dot = {
        ...look(dense ? "cloud" : "dot"),
        cx: x(across),
        cy: y(up),
        r: dense ? 3 : 4.5,
      };
      const [shift, anchor] = dot.cx > width / 2 ? [-8, "end"] : [8, "start"];
      return [
        svg("circle", dot, svg("title", {}, name)),
        labelled &&
          svg(
            "text",
            { ...look("tick"), x: dot.cx + shift, y: dot.cy + 4, "text-anchor": anchor },
            name,
          ),
      ];
    }),
  ];
  const sample = `This is a sample of ${grouped(shown.length)} summaries.`;
  const notes = [shown.length < known.length && sample, note];
  return figure(id, caption, bottom + AXIS, parts, notes.filter(Boolean).join(" "));
}

function scatterPlots(column, target) {
  const names = [column, target].map(scaledName);
  const means = target.points[data.columns.indexOf(column)];
  const systems = means.map((point, index) => [...point, data.systems[index].label]);
  const summaries = data.rows.map(([id, system], row) => [
    column.scores[row],
    target.values[row],
    `${id}, ${data.systems[system].label}`,
  ]);
  return [
    scatterPlot("system-scatter", "A point for each system", systems, names, false, target.note),
    scatterPlot("summary-scatter", "A point for each summary", summaries, names, true, target.note),
  ];
}

function drawCharts(column, target) {
  const plots = target ? scatterPlots(column, target) : [];
  byId("figures").replaceChildren(...plots, intervalChart(column), distributionChart(column));
}
