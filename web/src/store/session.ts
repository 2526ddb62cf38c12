import { api, asRefusal, Refusal, savedToken, type Role } from "../api/client";
import type { Session } from "../api/schema";
import { patch, store } from "./state";

export const ranks: Record<Role, number> = { viewer: 1, operator: 2, admin: 3 };

function adopt(session: Session) {
  savedToken.set(session.token);
  store.setState({ session: { status: "in", role: session.role } });
}

export const signIn = async (token: string) => adopt(await api.openSession(token));

export function signOut(refusal?: Refusal) {
  savedToken.clear();
  store.setState({ session: { status: "out", refusal } });
}

/** Signs in with a link's token or the saved one, whichever allows more: every tab shares the one that is saved. */
export function restoreSession() {
  // A link that is pasted into an open tab changes only the fragment.
  addEventListener("hashchange", restoreSession);
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  void Promise.all([linked ?? "", savedToken.get()].filter(Boolean).map(ask)).then((answers) => {
    const sessions = answers.filter((answer): answer is Session => !(answer instanceof Refusal));
    const [best] = sessions.sort((a, b) => ranks[b.role] - ranks[a.role]);
    if (best) adopt(best);
    else signOut(answers.find((answer) => answer instanceof Refusal));
  });
}

/** Asks what a token allows, until the server answers. */
async function ask(token: string): Promise<Session | Refusal> {
  for (;;) {
    const answer = await api.openSession(token).catch(asRefusal);
    const unreachable = answer instanceof Refusal && answer.unreachable;
    patch("connection", { server: !unreachable });
    if (!unreachable) return answer;
    await new Promise((waited) => setTimeout(waited, 500));
  }
}
