// Shows the view that the address names. A view is built on its first visit, and then kept.

import { explainFailure, serverStatus, whileBusy } from "./lib/activity.js";
import { Channel } from "./lib/channel.js";
import { bindControls } from "./lib/controls.js";
import { html, partsOf } from "./lib/dom.js";
import { Notices } from "./lib/notices.js";
import { Settings } from "./lib/settings.js";

const main = document.querySelector("main");
const tabs = new Map([...document.querySelectorAll("nav a")].map((a) => [a.dataset.view, a]));
const views = new Map(); // by name, a promise of the view's settings

async function build(name) {
  const root = html("section", { id: `${name}-view`, class: "view" });
  main.append(root);
  const [{ DEFAULTS, start }, markup] = await Promise.all([
    import(`./views/${name}/view.js`),
    fetch(`views/${name}/view.html`).then((reply) => reply.text()),
  ]);
  root.innerHTML = markup; // the only markup ever parsed; all data goes in as text
  const parts = partsOf(root);
  const notices = new Notices(parts.problems);
  const settings = new Settings(tabs.get(name), DEFAULTS);
  const channel = (route, show, options) => new Channel(route, show, notices, options);
  await start({ parts, settings, channel });
  bindControls(root, settings);
  return settings;
}

async function followAddress() {
  const [asked, query = ""] = location.hash.slice(1).split("?");
  const home = tabs.get("data").hidden ? "classify" : "data";
  const name = tabs.has(asked) && !tabs.get(asked).hidden ? asked : home;
  for (const [view, tab] of tabs) tab.ariaCurrent = view === name ? "page" : null;
  document.title = `${tabs.get(name).textContent} · Tonari`;
  if (!views.has(name)) views.set(name, build(name));
  for (const section of main.children) section.hidden = section.id !== `${name}-view`;
  (await views.get(name)).load(query);
}

function showFailure(error) {
  main.replaceChildren(html("p", { class: "problem", role: "alert" }, explainFailure(error)));
  views.clear();
}

addEventListener("hashchange", () => whileBusy(followAddress).catch(showFailure));
whileBusy(async () => {
  tabs.get("data").hidden = !(await serverStatus()).has_data;
  await followAddress();
}).catch(showFailure);
