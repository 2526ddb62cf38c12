import { asRefusal } from "../api/client";
import type { Started } from "../api/schema";
import { store, type State } from "./state";

// The server says its notes once, and no history holds them. The tab keeps them, so that they outlive a reload.
const notesKey = (run: string) => `hydra.notes.v1.${run}`;

export const notesOf = (run: string) => sessionStorage.getItem(notesKey(run));
export const dismissNotes = (run: string) => sessionStorage.removeItem(notesKey(run));

/** Starts a run for a form. It returns the run's id, or nothing after a refusal. */
export async function launch(form: string, start: () => Promise<Started>) {
  const set = (now: State["launches"][string]) => store.setState((s) => ({ launches: { ...s.launches, [form]: now } }));
  set({ busy: true });
  try {
    const { run, notes } = await start();
    sessionStorage.setItem(notesKey(run), notes.join("\n"));
    set({ run });
    return run;
  } catch (error) {
    set({ error: asRefusal(error) });
    return undefined;
  }
}
