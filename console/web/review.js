// The jobs that wait for a person, each with why it is there and what to check.

import { jobButtons } from "./actions.js";
import { listJobs } from "./api.js";
import { element } from "./dom.js";
import { counted, money, sentence } from "./format.js";
import { address, badge, card, damage, empty, facts, heading, jobLink, literal } from "./parts.js";
import { pager, refreshButton, row, timeAgo } from "./parts.js";

const PAGE_ROWS = "25";

/**
 * The service words it as "a person: WHAT HAPPENED; WHAT TO CHECK".
 * @param {Job} job
 */
function advice({ waiting_for }) {
  const [why, ...check] = (waiting_for ?? "").replace(/^a person: /, "").split("; ");
  return { why: why && sentence(why), check: check.length > 0 && sentence(check.join("; ")) };
}

/**
 * @param {Job} job
 * @param {Status} status
 */
function entry(job, status) {
  const { why, check } = advice(job);
  const history = element(
    "a",
    { class: "button minor", href: address("job", { id: job.id }) },
    "Timeline",
  );
  return element(
    "article",
    { class: "card review" },
    element(
      "header",
      {},
      row(element("h2", {}, jobLink(job.id)), badge(job.code ?? "review", "bad")),
      element("strong", {}, money(job)),
    ),
    facts([
      ["Why", why],
      ["What to check", check],
    ]),
    facts([
      ["Gateway", `${job.gateway} (${job.kind})`],
      ["Key", literal(job.key)],
      ["Gateway id", literal(job.gateway_id)],
      ["Created", timeAgo(job.created_at, status)],
    ]),
    element("footer", {}, row(jobButtons(job, status)), history),
  );
}

/** @type {(visit: Visit) => Promise<Page>} */
export async function reviewPage({ query, status }) {
  const page = await listJobs({ state: "review", after: query.after, limit: PAGE_ROWS });
  const waiting = status.jobs.review;
  const detail = `${counted(waiting, "job")} that bursar cannot decide safely, oldest first.`;
  return {
    title: "Review",
    content: [
      heading("Review", waiting > 0 && detail, refreshButton()),
      damage(page),
      page.jobs.map((job) => entry(job, status)),
      waiting === 0 &&
        card(null, null, empty("Nothing to review", "No job is waiting for a person.")),
      pager("review", query, page.next),
    ],
  };
}
