import { api, asRefusal } from "../api/client";
import { refreshPreviews } from "./previews";
import { signOut } from "./session";
import { patch, store } from "./state";

/** Keeps `nodes` and `previews` fresh until it is stopped. On every view, this is also what notices a lost server or an ended token. */
export function watchNodes(): () => void {
  let watching = true;
  let timer = 0;
  async function poll() {
    let reachable = true;
    try {
      await Promise.all([api.nodes().then((nodes) => store.setState({ nodes })), refreshPreviews()]);
    } catch (thrown) {
      const refusal = asRefusal(thrown);
      reachable = !refusal.unreachable;
      if (watching && refusal.status === 401) signOut(refusal);
    }
    if (!watching) return;
    patch("connection", { server: reachable });
    timer = window.setTimeout(() => void poll(), reachable ? 2000 : 500);
  }
  void poll();
  return () => {
    watching = false;
    clearTimeout(timer);
    patch("connection", { server: true });
  };
}
