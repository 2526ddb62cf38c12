// The store's whole surface: a way to read it, and its actions. docs/dashboard.md describes the slices.
import { useStore as useZustand } from "zustand";
import type { Role } from "../api/client";
import { ranks } from "./session";
import { store, type State } from "./state";

export type { Lineage, Point, Standing } from "./fold";
export { dismissNotes, launch, notesOf } from "./launch";
export { watchNodes } from "./nodes";
export { refreshPreviews } from "./previews";
export { goLive, pause, play, seek, setSpeed } from "./replay";
export { openRun, steer } from "./run";
export { restoreSession, signIn, signOut } from "./session";
export { restoreTheme, toggleTheme } from "./theme";
export { dismissToast } from "./toasts";

export const useStore = <T>(select: (state: State) => T) => useZustand(store, select);

/** Says which controls to offer. The server decides what is allowed. */
export function useMay() {
  const role = useStore((s) => s.session.role);
  return (least: Role) => role !== undefined && ranks[role] >= ranks[least];
}

export const useConnected = () => useStore((s) => s.connection.server && s.connection.stream);
