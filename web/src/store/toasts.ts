import type { EventType } from "../api/client";
import type { Event } from "../api/schema";
import { store } from "./state";

const newsworthy: EventType[] = ["REAPER_FIRED", "NODE_LOST", "TEST_PASSED", "RUN_COMPLETE"];
let made = 0;

/** A toast replaces the one of its kind, so there are never more than four. */
export function announce(events: readonly Event[]) {
  for (const event of events.filter((e) => newsworthy.includes(e.type))) {
    store.setState((s) => ({
      toasts: [...s.toasts.filter((t) => t.event.type !== event.type), { id: ++made, event }],
    }));
  }
}

export function dismissToast(id: number) {
  store.setState((s) => ({ toasts: s.toasts.filter((t) => t.id !== id) }));
}
