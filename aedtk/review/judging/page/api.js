// Another tab, or retraining, has overtaken the request.
export class Outdated extends Error {}

export async function call(name, values = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(values) })
    .catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("The review has stopped. Run aedtk review again, and open the address it prints.");
  }
  const reply = await response.json().catch(() => ({ error: "The server failed. See the terminal." }));
  if (response.ok) return reply;
  throw new (response.status === 409 ? Outdated : Error)(reply.error);
}
