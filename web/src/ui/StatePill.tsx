import type { RunState } from "../api/client";
import type { Status } from "../api/schema";

export type Phase = Exclude<RunState | Status["verdict"], "">;

export const phases: Record<Phase, { label: string; tone: string }> = {
  running: { label: "Running", tone: "blue pulse" },
  awaiting_approval: { label: "Awaiting approval", tone: "amber pulse" },
  paused: { label: "Paused", tone: "amber" },
  suspended: { label: "Suspended", tone: "amber" },
  interrupted: { label: "Interrupted", tone: "grey" },
  complete: { label: "Complete", tone: "grey" },
  verified: { label: "Verified", tone: "green" },
  unverified: { label: "Unverified", tone: "violet" },
  failed: { label: "Failed", tone: "red" },
};

export function StatePill({ phase }: { phase: Phase }) {
  return <span className={`pill state ${phases[phase].tone}`}>{phases[phase].label}</span>;
}
