import { api, asRefusal, savedToken, type Refusal } from "../api/client";
import { patch, store } from "./state";

export async function signIn(token: string) {
  const session = await api.openSession(token);
  savedToken.set(session.token);
  store.setState({ session: { status: "in", role: session.role } });
}

export function signOut(refusal?: Refusal) {
  savedToken.clear();
  store.setState({ session: { status: "out", refusal } });
}

/** Signs in with a link's token, or else with the saved one. */
export function restoreSession() {
  // A link that is pasted into an open tab changes only the fragment.
  addEventListener("hashchange", restoreSession);
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  void tryEach([linked ?? "", savedToken.get()].filter(Boolean));
}

async function tryEach(tokens: string[], refused?: Refusal): Promise<void> {
  const [token, ...others] = tokens;
  if (!token) {
    signOut(refused);
    return;
  }
  const refusal = await signIn(token).catch(asRefusal);
  patch("connection", { server: !refusal?.unreachable });
  if (refusal?.unreachable) setTimeout(() => void tryEach(tokens, refused), 500);
  else if (refusal) await tryEach(others, refused ?? refusal);
}
