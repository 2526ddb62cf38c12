import { CircleCheck, Flag, ServerOff, Skull, X, type LucideIcon } from "lucide-react";
import { useEffect, useState } from "react";
import type { EventType } from "../api/client";
import type { Event } from "../api/schema";
import { dismissToast, useStore } from "../store";
import { phaseOf, phases } from "./StatePill";

const life = 7000;

const looks: Partial<Record<EventType, { icon: LucideIcon; tone: string; title: (e: Event) => string }>> = {
  REAPER_FIRED: { icon: Skull, tone: "red", title: (e) => `The Reaper ended attempt ${e.attempt ?? ""}` },
  NODE_LOST: { icon: ServerOff, tone: "amber", title: (e) => `Node ${e.node ?? ""} was lost` },
  TEST_PASSED: { icon: CircleCheck, tone: "green", title: () => "Tests passed" },
  RUN_COMPLETE: {
    icon: Flag,
    tone: "violet",
    title: (e) => `Run complete: ${phases[phaseOf(e.outcome ?? {})].label.toLowerCase()}`,
  },
};

export function Toasts() {
  const toasts = useStore((s) => s.toasts);
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {toasts.map((toast) => (
        <Toast key={toast.id} {...toast} />
      ))}
    </section>
  );
}

function Toast({ id, event }: { id: number; event: Event }) {
  const [held, setHeld] = useState(false);
  useEffect(() => {
    if (held) return;
    const timer = setTimeout(() => dismissToast(id), life);
    return () => clearTimeout(timer);
  }, [id, held]);
  const look = looks[event.type];
  if (!look) return null;
  return (
    <div
      className={`toast ${look.tone}`}
      data-type={event.type}
      onMouseEnter={() => setHeld(true)}
      onMouseLeave={() => setHeld(false)}
    >
      <look.icon />
      <p>
        <b>{look.title(event)}</b>
        <span>
          {event.outcome
            ? (event.outcome.delivery?.branch ?? event.outcome.fault?.cause ?? event.outcome.reason)
            : event.summary}
        </span>
      </p>
      <button className="icon" aria-label="Dismiss" onClick={() => dismissToast(id)}>
        <X />
      </button>
    </div>
  );
}
