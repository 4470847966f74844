// Says when the server has stopped. Once it runs anew, perhaps on other data, the page reloads.

import { serverStatus } from "./activity.js";

const POLL_MILLISECONDS = 1500;
const RELOADED = "tonari-reloaded";
const NEWS_MILLISECONDS = 8000;

const banner = document.querySelector("#server");

function say(text) {
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
}

/** It takes the status that this page started with. */
export function watchServer({ run, has_data }) {
  const news = sessionStorage.getItem(RELOADED) && "The server was restarted, so this page was loaded anew.";
  sessionStorage.removeItem(RELOADED);
  const start = performance.now();

  async function check() {
    const status = await serverStatus().catch(() => null);
    if (status && status.run !== run) {
      sessionStorage.setItem(RELOADED, "yes");
      return location.reload();
    }
    if (status?.has_data && !has_data) return location.reload(); // another tab has got the cookie
    if (!status) say("The server has stopped, so this page is out of date. Run “tonari explore” again.");
    else say(status.refusal || (performance.now() - start < NEWS_MILLISECONDS && news) || "");
    setTimeout(check, POLL_MILLISECONDS);
  }
  check();
}
