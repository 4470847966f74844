// A row and its neighbours, as images or as the rows of a table.

import { fill, html } from "../../lib/dom.js";
import { whole } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";

const FEW_UNUSED = 4;

const marked = (stretches) => stretches.map((text, at) => (at % 2 ? html("mark", {}, text) : text));

function gallery({ lines, labels, rows }, { looks, link, unused }) {
  const entry = (line, at) =>
    html(
      "li",
      { "data-row": rows[at] },
      html("img", { class: "digit", src: line.picture, alt: `Row ${line.id}` }),
      html("b", {}, icon(looks[labels[at]]), line.label),
      link(at),
      html("small", {}, at ? `at ${line.distance}` : "this row"),
      unused.map((name, column) => html("small", { class: "unused" }, `${name}: ${line.unused[column]}`)),
    );
  return html("ol", { class: "gallery led" }, lines.map(entry));
}

function table({ lines, labels, rows, columns, has_text: hasText }, { looks, link, count, unused }) {
  const entry = (line, at) =>
    html(
      "tr",
      { "data-row": rows[at] },
      html("td", {}, link(at)),
      html("td", {}, icon(looks[labels[at]]), " ", line.label),
      html("td", {}, line.distance),
      line.cells.slice(0, count).map((cell) => html("td", { class: hasText && "prose" }, marked(cell))),
      line.unused.slice(0, unused.length).map((cell) => html("td", { class: "unused" }, cell)),
    );
  const titles = ["row", "label", "distance", ...columns.slice(0, count)];
  const others = unused.map((name) => html("th", { class: "unused" }, `${name} (unused)`));
  const header = html("tr", {}, titles.map((title) => html("th", {}, title)), others);
  return html("table", { class: "neighbors" }, header, lines.map(entry));
}

/** `choose(row)` is called when an ID is clicked. `badge(key)` shows a row's mark. */
export function showNeighbors(parts, row, overview, { showsAll, choose, badge }) {
  const { looks, marks } = overview;
  const { lines, rows, columns, first_columns: first, column_count: total } = row;
  const link = (at) => [
    html("button", { class: "link", click: () => choose(rows[at]) }, lines[at].id),
    badge(row.mark_keys[at]),
  ];
  const unused = showsAll ? overview.unused : overview.unused.slice(0, FEW_UNUSED);
  const most = columns.length + overview.unused.length;
  const count = showsAll ? columns.length : first;
  const kind = row.is_test ? "Test row" : "Training row";
  parts.rowTitle.textContent = `${kind} ${lines[0].id}, labelled ${lines[0].label}`;
  parts.unused.textContent = unused.map((name, at) => `${name}: ${lines[0].unused[at]}`).join(" · ");
  parts.summary.textContent = row.summary;
  fill(parts.neighbors, (lines[0].picture ? gallery : table)(row, { looks, link, count, unused }));
  parts.more.hidden = first === columns.length && overview.unused.length <= FEW_UNUSED;
  parts.moreText.textContent = `Show ${columns.length < total ? "" : "all "}${whole(most)} columns`;
  parts.marks.textContent = [
    count < total && `These are the ${count} of ${whole(total)} columns that matter most, or differ most.`,
    lines.length < rows.length && `The nearest ${lines.length - 1} of ${rows.length - 1} are listed.`,
    marks,
  ]
    .filter(Boolean)
    .join(" ");
}
