// A row and its neighbours, as images or as the rows of a table.

import { fill, html } from "../../lib/dom.js";
import { short, whole } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";

const distanceOf = ({ distance }) => (distance === null ? "" : short(distance));

const marked = (stretches) => stretches.map((text, at) => (at % 2 ? html("mark", {}, text) : text));

function gallery({ lines, labels, rows }, looks, link) {
  const entry = (line, at) =>
    html(
      "li",
      { "data-row": rows[at] },
      html("img", { class: "digit", src: line.picture, alt: `Row ${line.id}` }),
      html("b", {}, icon(looks[labels[at]]), line.label),
      link(at),
      html("small", {}, at ? `at ${distanceOf(line)}` : "this row"),
    );
  return html("ol", { class: "gallery led" }, lines.map(entry));
}

function table({ lines, labels, rows, columns, has_text: hasText }, looks, link, count) {
  const entry = (line, at) =>
    html(
      "tr",
      { "data-row": rows[at] },
      html("td", {}, link(at)),
      html("td", {}, icon(looks[labels[at]]), " ", line.label),
      html("td", {}, distanceOf(line)),
      line.cells.slice(0, count).map((cell) => html("td", { class: hasText && "prose" }, marked(cell))),
    );
  const titles = ["row", "label", "distance", ...columns.slice(0, count)];
  const header = html("tr", {}, titles.map((title) => html("th", {}, title)));
  return html("table", { class: "neighbors" }, header, lines.map(entry));
}

/** `choose(row)` is called when an ID is clicked. */
export function showNeighbors(parts, row, { looks, marks }, showsAll, choose) {
  const { lines, rows, columns, first_columns: first, column_count: total } = row;
  const link = (at) => html("button", { class: "link", click: () => choose(rows[at]) }, lines[at].id);
  const count = showsAll ? columns.length : first;
  const kind = row.is_test ? "Test row" : "Training row";
  parts.rowTitle.textContent = `${kind} ${lines[0].id}, labelled ${lines[0].label}`;
  parts.summary.textContent = row.summary;
  fill(parts.neighbors, (lines[0].picture ? gallery : table)(row, looks, link, count));
  parts.more.hidden = first === columns.length;
  parts.moreText.textContent = `Show ${columns.length < total ? "" : "all "}${whole(columns.length)} columns`;
  parts.marks.textContent = [
    count < total && `These are the ${count} of ${whole(total)} columns that matter most, or differ most.`,
    lines.length < rows.length && `The nearest ${lines.length - 1} of ${rows.length - 1} are listed.`,
    marks,
  ]
    .filter(Boolean)
    .join(" ");
}
