// A row and its neighbours, as images or as the rows of a table.

import { html } from "../../lib/dom.js";
import { short } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";

const distanceOf = ({ distance }) => (distance === null ? "" : short(distance));

function gallery({ shown, labels, rows }, looks) {
  const entry = (each, at) =>
    html(
      "li",
      { "data-row": rows[at] },
      html("img", { class: "digit", src: each.picture, alt: `Row ${each.id}` }),
      html("b", {}, icon(looks[labels[at]]), each.label),
      html("small", {}, at ? distanceOf(each) : "this row"),
    );
  return html("ol", { class: "gallery led" }, shown.map(entry));
}

function table({ shown, labels, rows }, looks) {
  const titles = ["row", "label", "distance", ...shown[0].cells.map(([name]) => name)];
  const line = (each, at) =>
    html(
      "tr",
      { "data-row": rows[at] },
      html("td", {}, each.id),
      html("td", {}, icon(looks[labels[at]]), " ", each.label),
      html("td", {}, distanceOf(each)),
      each.cells.map(([name, text]) =>
        html("td", {}, each.differing.includes(name) ? html("mark", {}, text) : text),
      ),
    );
  const header = html("tr", {}, titles.map((title) => html("th", {}, title)));
  return html("table", {}, header, shown.map(line));
}

export function neighborList(row, looks) {
  return (row.shown[0].picture ? gallery : table)(row, looks);
}
