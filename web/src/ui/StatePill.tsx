import type { RunState } from "../api/client";
import type { Outcome, Status } from "../api/schema";

export type Phase = Exclude<RunState | Status["verdict"], ""> | "aborted" | "not_a_bug" | "damaged";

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
  aborted: { label: "Aborted", tone: "grey" },
  not_a_bug: { label: "Not a bug", tone: "grey" },
  damaged: { label: "Damaged", tone: "red" },
};

/** A run without a fix has the verdict `failed`, also where a person ended it or there was nothing to fix. */
export function phaseOf({
  state,
  verdict,
  ending,
}: { state?: RunState } & Partial<Pick<Outcome, "verdict" | "ending">>): Phase {
  if (verdict === "failed" && (ending === "aborted" || ending === "not_a_bug")) return ending;
  return verdict === undefined || verdict === "" ? (state ?? "complete") : verdict;
}

export function StatePill({ phase }: { phase: Phase }) {
  return <span className={`pill state ${phases[phase].tone}`}>{phases[phase].label}</span>;
}
