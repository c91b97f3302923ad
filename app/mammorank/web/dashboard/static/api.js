// Calls to the service, as the signed-in user.

export async function post(url, body, headers = {}) {
  headers["X-CSRF-Token"] = document.documentElement.dataset.csrf || "none";
  const response = await fetch(url, { method: "POST", body, headers }).catch(() => {
    throw new Error("The service did not answer. Check the network, and try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const cause = detail ?? `the service answered ${response.status}.`;
  throw new Error(cause[0].toUpperCase() + cause.slice(1));
}

// Show one line at the foot of a form, in place of the last.
export function tell(form, text, failed = false) {
  form.querySelector(".message")?.remove();
  if (!text) return;
  const message = Object.assign(document.createElement("p"), { textContent: text, role: "alert" });
  message.className = failed ? "message failed" : "message";
  form.append(message);
}
