import type { BatchSummary } from "../../api/schema";
import { finished, having, size, statuses } from "./figures";

/** A batch's tasks as one bar, in the colours of their statuses. What is pending stays empty, so it is the progress too. */
export function Tally({ batch }: { batch: BatchSummary }) {
  const present = statuses.filter(({ status }) => having(batch, status) > 0);
  const words = present.map(({ status, label }) => `${having(batch, status)} ${label.toLowerCase()}`).join(", ");
  const meaning = batch.complete
    ? { role: "img", "aria-label": words || "No tasks" }
    : {
        role: "progressbar",
        "aria-label": "Tasks finished",
        "aria-valuenow": finished(batch),
        "aria-valuemax": size(batch),
        "aria-valuetext": words,
      };
  return (
    <span className="tally" title={words} {...meaning}>
      {present.map(({ status, tone }) => (
        <span key={status} className={tone} data-status={status} style={{ flexGrow: having(batch, status) }} />
      ))}
    </span>
  );
}
