import { FileDiff } from "lucide-react";
import { lazy, Suspense, useCallback, useEffect } from "react";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Loading, Notice, Problem } from "../../ui/Notice";

const SideBySide = lazy(() => import("../../code/SideBySide"));

interface Props {
  run: string;
  at?: string;
  from?: string;
  /** Hears whether the diff is on the screen. It must keep its identity. */
  onShown?: (shown: boolean) => void;
}

/** What the commit `at` changes: of the commit `from`, or else of the base. */
export function Changes({ run, at, from = "", onShown }: Props) {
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
      {patch !== undefined && (
        <Suspense fallback={loading}>
          {patch ? <SideBySide patch={patch} /> : <Notice icon={FileDiff} title="No file is changed at this point" />}
          {onShown && !stale && <Mounted tell={onShown} />}
        </Suspense>
      )}
    </div>
  );
}

/** Within a Suspense, its effect runs only once the code that draws its siblings has arrived. */
function Mounted({ tell }: { tell: (mounted: boolean) => void }) {
  useEffect(() => {
    tell(true);
    return () => tell(false);
  }, [tell]);
  return null;
}
