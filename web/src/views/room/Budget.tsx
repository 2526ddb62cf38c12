import type { Budget as Limits } from "../../api/schema";
import { useStore } from "../../store";
import { count, dollars, duration } from "../../ui/format";
import { Meter } from "../../ui/Meter";
import { Panel } from "./Panel";

export function Budget({ budget }: { budget: Limits }) {
  const spent = useStore((s) => s.currentRun.standing.spent);
  const attempts = useStore((s) => s.genealogy.attempts.length);
  const meter = (label: string, value: number, max: number, write: (n: number) => string, prefix = "") => (
    <Meter label={label} value={value} max={max} text={prefix + write(value)} aside={`/ ${write(max)}`} />
  );
  const atMost = spent.cost_unknown ? "unknown, ≤" : "";
  return (
    <Panel name="Budget">
      <div className="body">
        {meter("Tokens", spent.tokens, budget.tokens, count, spent.tokens_estimated ? "≈" : "")}
        {meter("Steps", spent.steps, budget.steps, count)}
        {meter("Time", spent.time_ns, budget.time_ns, duration)}
        {meter("Attempts", attempts, budget.attempts, count)}
        {budget.cost_usd > 0 && meter("Cost", spent.cost_usd, budget.cost_usd, dollars, atMost)}
        {spent.writing_ns ? (
          <p className="faint">{(((spent.tokens_written ?? 0) * 1e9) / spent.writing_ns).toFixed(1)} tokens a second</p>
        ) : null}
      </div>
    </Panel>
  );
}
