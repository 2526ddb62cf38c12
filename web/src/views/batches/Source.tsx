import type { BatchSummary } from "../../api/schema";
import { folderName } from "../../ui/format";

/** Where a batch's tasks come from, as items of a line of facts. */
export function Source({ batch }: { batch: BatchSummary }) {
  return (
    <>
      <span className="mono">{batch.file}</span>
      {batch.only && <span title={batch.only}>only {folderName(batch.only)}</span>}
      {batch.graded && (
        <span title={batch.graded}>
          graded {folderName(batch.graded)}: no model was called, so this is no solve rate
        </span>
      )}
    </>
  );
}
