import type { AppStatus } from "../../api/schema";

const states: Record<AppStatus["state"], { label: string; tone: string }> = {
  starting: { label: "Starting", tone: "blue pulse" },
  healthy: { label: "Healthy", tone: "green" },
  failed: { label: "Failed", tone: "red" },
  stopped: { label: "Stopped", tone: "grey" },
};

export function Health({ state }: Pick<AppStatus, "state">) {
  return <span className={`pill state ${states[state].tone}`}>{states[state].label}</span>;
}
