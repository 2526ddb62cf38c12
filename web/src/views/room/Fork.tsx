import { GitFork } from "lucide-react";
import { api } from "../../api/client";
import { useMay } from "../../store";
import { AgentField } from "../../ui/AgentField";
import { onFields } from "../../ui/forms";
import { Problem, Spinner } from "../../ui/Notice";
import { BudgetFields, LeaveFields, OtherSettings, Setting, settingsOf } from "../../ui/Setting";
import { useLaunch } from "../../ui/useLaunch";

/** Starts a new run at a checkpoint. With `open`, its settings are in view from the start. */
export function Fork({ run, at, open }: { run: string; at: string; open?: boolean }) {
  const { busy, error, start } = useLaunch(`fork ${run} ${at}`);
  if (!useMay()("operator")) return null;
  return (
    <form
      className="fork"
      onSubmit={onFields(({ instruction, ...rest }) =>
        start(() => api.fork(run, { at, instruction, settings: settingsOf(rest) })),
      )}
    >
      <details className="fields" open={open}>
        <summary>Agent, model and budget, where they are to change</summary>
        <AgentField />
        <div className="columns">
          <Setting name="model" placeholder="ollama/NAME" />
          <BudgetFields />
          <LeaveFields />
        </div>
        <OtherSettings />
      </details>
      <Problem error={error} />
      <div className="inline">
        <input
          name="instruction"
          aria-label="Instruction for the fork"
          placeholder="An instruction (optional)"
          autoComplete="off"
        />
        <button className="primary" aria-disabled={busy}>
          {busy ? <Spinner /> : <GitFork />} Fork from here
        </button>
      </div>
    </form>
  );
}
