import { CloudOff, ServerOff, Unplug } from "lucide-react";
import type { Run } from "../../api/schema";
import { useStore } from "../../store";
import { Prose } from "../../ui/Notice";
import { Banner } from "./Banner";
import { Result } from "./Result";
import { usePhase } from "./standing";

/** Says why a run stands still, or what came of it. */
export function Situation({ run }: { run: Run }) {
  const phase = usePhase();
  const reason = useStore((s) => s.currentRun.standing.reason);
  const outcome = useStore((s) => s.currentRun.standing.outcome);
  const shortage = useStore((s) => s.currentRun.standing.shortage);
  const queued = useStore((s) => s.logs.events.length === 0);
  if (outcome) return <Result run={run} outcome={outcome} />;
  if (phase === "suspended") {
    return (
      <Banner icon={CloudOff} tone="amber" title="Suspended.">
        <Prose text={reason ?? ""} />
      </Banner>
    );
  }
  if (queued && phase === "running") {
    return (
      <Banner icon={ServerOff} tone="grey" title="It waits for its turn,">
        and begins when the server has room.
      </Banner>
    );
  }
  if (shortage && phase === "running") {
    return (
      <Banner icon={ServerOff} tone="amber" title="Held up:">
        <Prose text={shortage} />
      </Banner>
    );
  }
  return (
    phase === "interrupted" && (
      <Banner icon={Unplug} tone="grey" title="No process works on this run.">
        Nothing is lost: Resume lets this server go on from the last finished step.
      </Banner>
    )
  );
}
