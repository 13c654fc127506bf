import { get, Refusal, session } from "./api.js";
import { element } from "./dom.js";
import { sentence } from "./format.js";
import { brand } from "./frame.js";
import { field, notice } from "./parts.js";

/**
 * Shows the form until a token is accepted.
 * @param {string} [why] the last session ended
 * @returns {Promise<void>}
 */
export function signIn(why) {
  // The inputs have no names, so that no submission of the form could put the token in a URL.
  const token = element("input", { type: "password", autocomplete: "off" });
  const actor = element("input", { maxlength: 64, autocomplete: "name" });
  const problem = element("div", { role: "alert" }, why && notice("warn", why));
  const form = element(
    "form",
    { class: "card" },
    brand(),
    element("h1", {}, "Sign in to the console"),
    field("API token", token, "Only this tab keeps it. With single sign-on, leave it empty."),
    field("Your name", actor, "Optional. With a shared token, it is recorded with what you do."),
    problem,
    element("button", { class: "primary" }, "Sign in"),
  );
  document.title = "Sign in · bursar";
  document.body.replaceChildren(element("main", { class: "signin" }, form));
  token.focus();

  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      session.open(token.value.trim(), actor.value.trim());
      try {
        /** @type {Status} */
        const status = await get("status");
        if (status.user !== null) session.open(token.value.trim(), "");
        resolve();
      } catch (error) {
        session.close();
        if (!(error instanceof Refusal)) throw error;
        const text = error.status === 401 ? "That token is not valid." : sentence(error.message);
        problem.replaceChildren(notice("bad", text));
        token.select();
      }
    };
  });
}
