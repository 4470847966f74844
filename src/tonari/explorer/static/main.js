// Shows the view that the address names. A view is built on its first visit, and then kept.

import { explainFailure, serverStatus, whileBusy } from "./lib/activity.js";
import { Channel } from "./lib/channel.js";
import { bindControls } from "./lib/controls.js";
import { html, partsOf } from "./lib/dom.js";
import { Notices } from "./lib/notices.js";
import { withinRanges } from "./lib/ranges.js";
import { watchServer } from "./lib/server.js";
import { Settings } from "./lib/settings.js";

const main = document.querySelector("main");
const tabs = new Map([...document.querySelectorAll("nav a")].map((a) => [a.dataset.view, a]));
const views = new Map(); // by name, a promise of the function that loads an address's query

async function build(name) {
  const root = html("section", { id: `${name}-view`, class: "view" });
  main.append(root);
  const [{ DEFAULTS, RANGES = {}, start }, markup] = await Promise.all([
    import(`./views/${name}/view.js`),
    fetch(`views/${name}/view.html`).then((reply) => reply.text()),
  ]);
  root.innerHTML = markup; // the only markup ever parsed; all data goes in as text
  const parts = partsOf(root);
  const notices = new Notices(parts.problems);
  const settings = new Settings(tabs.get(name), DEFAULTS);
  const channel = (route, show, options) => new Channel(route, show, notices, options);
  const remark = (text) => {
    notices.post(settings, text);
    root.addEventListener("input", () => notices.withdraw(settings), { once: true });
  };
  await start({ parts, settings, channel, remark });
  bindControls(root, settings);
  return (query) => {
    const [values, remarks] = withinRanges(root, settings.parse(query), DEFAULTS, RANGES);
    remark(remarks.join(" "));
    settings.open(values);
  };
}

async function followAddress() {
  const [asked, query = ""] = location.hash.slice(1).split("?");
  const home = tabs.get("data").hidden ? "classify" : "data";
  const name = tabs.has(asked) && !tabs.get(asked).hidden ? asked : home;
  for (const [view, tab] of tabs) tab.ariaCurrent = view === name ? "page" : null;
  document.title = `${tabs.get(name).textContent} · Tonari`;
  if (!views.has(name)) views.set(name, build(name));
  for (const section of main.children) section.hidden = section.id !== `${name}-view`;
  (await views.get(name))(query);
}

function showFailure(error) {
  main.replaceChildren(html("p", { class: "problem", role: "alert" }, explainFailure(error)));
  views.clear();
}

addEventListener("hashchange", () => whileBusy(followAddress).catch(showFailure));
whileBusy(async () => {
  const status = await serverStatus();
  tabs.get("data").hidden = !status.has_data;
  watchServer(status);
  await followAddress();
}).catch(showFailure);
