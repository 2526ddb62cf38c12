import { GitFork } from "lucide-react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { useMay } from "../../store";
import { onFields } from "../../ui/forms";
import { Problem, Spinner } from "../../ui/Notice";
import { useLaunch } from "../../ui/useLaunch";

/** Starts a new run at a checkpoint, with this run's settings. The form that changes them is a page of its own. */
export function Fork({ run, at }: { run: string; at: string }) {
  const { busy, error, start } = useLaunch(`fork ${run} ${at}`);
  if (!useMay()("operator")) return null;
  return (
    <footer>
      <Problem error={error} />
      <form
        className="inline"
        onSubmit={onFields(({ instruction }) => start(() => api.fork(run, { at, instruction })))}
      >
        <input
          name="instruction"
          aria-label="Instruction for the fork"
          placeholder="An instruction (optional)"
          autoComplete="off"
        />
        <button className="primary" aria-disabled={busy}>
          {busy ? <Spinner /> : <GitFork />} Fork from here
        </button>
      </form>
      <Link href={`/runs/${run}/fork/${at}`}>Fork with another agent, model or budget</Link>
    </footer>
  );
}
