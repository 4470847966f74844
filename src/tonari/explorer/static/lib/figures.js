// One large number with its name, for a <dl class="figures">.

import { html } from "./dom.js";

/** `style` is that of the line which shows the same quantity in a chart. */
export function figure(name, value, style = null, remark = null) {
  const below = remark && html("small", {}, remark);
  return html("div", { class: style }, html("dt", {}, name), html("dd", {}, value), below);
}
