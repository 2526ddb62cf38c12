import { FileDiff } from "lucide-react";
import { lazy, Suspense, useCallback } from "react";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Loading, Notice, Problem } from "../../ui/Notice";

const SideBySide = lazy(() => import("../../code/SideBySide"));

/** What the commit `at` changes: of the commit `from`, or else of the base. */
export function Changes({ run, at, from = "" }: { run: string; at?: string; from?: string }) {
  const {
    data: patch,
    error,
    stale,
  } = useLoad(useCallback(async () => (at ? (await api.diff(run, at, from)).diff : ""), [run, at, from]));
  const loading = <Loading what="Loading the diff" />;
  return (
    <div className="scroll changes" tabIndex={0} role="group" aria-label="Changes" aria-busy={stale}>
      <Problem error={error} />
      {patch === undefined && !error && loading}
      {patch === "" && <Notice icon={FileDiff} title="No file is changed at this point" />}
      {patch && (
        <Suspense fallback={loading}>
          <SideBySide patch={patch} />
        </Suspense>
      )}
    </div>
  );
}
