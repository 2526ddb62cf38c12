import { createStore } from "zustand/vanilla";
import type { Refusal, Role } from "../api/client";
import type { Event, Node, Run } from "../api/schema";
import { fold, type Genealogy, type Standing } from "./fold";

export interface State {
  /** The open run. Its standing is as of the last event shown, so a replay turns it back. */
  currentRun: {
    /** The name that it was opened by. */
    name?: string;
    /** What does not change: the id, the issue and the budget. Absent while loading. */
    run?: Run;
    standing: Standing;
    /** True once every event from before the page opened has arrived. */
    caughtUp: boolean;
    /** False while no process works on the run. */
    attended: boolean;
    error?: Refusal;
  };
  /** The cluster as it is now; absent until the first answer. */
  nodes?: Node[];
  /** The previews that an admin has switched on; absent until the first answer. */
  previews?: string[];
  /** The attempts and their checkpoints, as of the last event shown. */
  genealogy: Genealogy;
  /** Every event received, where `events[i].seq` is `i + 1`, and how many of them are shown. */
  logs: { events: readonly Event[]; shown: number };
  /** While `active`, new events are kept but not shown. */
  replay: { active: boolean; playing: boolean; speed: number };
  /** Each form's last request for a run, by the form's name. Set-up may take minutes, and goes on if the user leaves. */
  launches: Partial<Record<string, { busy?: boolean; error?: Refusal; run?: string }>>;
  session: { status: "checking" | "in" | "out"; role?: Role; refusal?: Refusal };
  connection: { server: boolean; stream: boolean };
  toasts: { id: number; event: Event }[];
  theme: "light" | "dark";
}

export function noRun(): Pick<State, "currentRun" | "genealogy" | "logs" | "replay" | "toasts"> {
  const { standing, genealogy } = fold([], 0);
  return {
    currentRun: { standing, caughtUp: false, attended: true },
    genealogy,
    logs: { events: [], shown: 0 },
    replay: { active: false, playing: false, speed: 1 },
    toasts: [],
  };
}

export const store = createStore<State>(() => ({
  ...noRun(),
  launches: {},
  session: { status: "checking" },
  connection: { server: true, stream: true },
  theme: "dark",
}));

/** Changes some fields of one slice. */
export function patch<K extends "currentRun" | "replay" | "connection">(slice: K, fields: Partial<State[K]>) {
  const now = store.getState()[slice];
  if (Object.entries(fields).some(([name, value]) => now[name as keyof typeof now] !== value)) {
    store.setState({ [slice]: { ...now, ...fields } });
  }
}

/** Shows the first `shown` events. Live and replay both come through here, which is why they cannot differ. */
export function show(events: readonly Event[], shown: number) {
  const { standing, genealogy } = fold(events, shown);
  store.setState((s) => ({ logs: { events, shown }, genealogy, currentRun: { ...s.currentRun, standing } }));
}
