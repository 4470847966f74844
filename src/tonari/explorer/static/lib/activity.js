// Marks the page as busy and, if the wait is long, says what the server is doing.

const QUIET_MILLISECONDS = 600;
const REFRESH_MILLISECONDS = 300;

const main = document.querySelector("main");
const banner = document.querySelector("#progress");
const jobs = new Set();

export async function serverStatus() {
  return (await fetch("_api/status")).json();
}

/** For a request that got no reply at all. */
export function explainFailure(error) {
  return `The server does not answer. Is “tonari explore” still running? (${error.message})`;
}

export async function whileBusy(work) {
  const job = { start: performance.now() };
  jobs.add(job);
  main.ariaBusy = true;
  try {
    return await work();
  } finally {
    jobs.delete(job);
    main.ariaBusy = jobs.size > 0;
    if (!jobs.size) banner.hidden = true;
  }
}

function isSlow() {
  return [...jobs].some((job) => performance.now() - job.start > QUIET_MILLISECONDS);
}

async function reportProgress() {
  if (isSlow()) {
    // If the server is gone, the slow job itself will say so.
    const { compiling, compiled } = await serverStatus().catch(() => ({}));
    banner.lastChild.textContent = compiling
      ? `Compiling search code for this processor, once only. Functions done: ${compiled}`
      : "Working…";
  }
  banner.hidden = !isSlow();
  setTimeout(reportProgress, REFRESH_MILLISECONDS);
}

reportProgress();
