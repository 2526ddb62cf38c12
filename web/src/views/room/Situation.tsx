import { CircleX, CloudOff, ServerOff, ShieldCheck, ShieldQuestionMark, Unplug, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Outcome } from "../../api/schema";
import { useStore } from "../../store";
import { explain } from "../../ui/format";
import { Prose } from "../../ui/Notice";
import { usePhase } from "./standing";

export function Banner(props: {
  icon: LucideIcon;
  tone: string;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className={`banner ${props.tone}`}>
      <props.icon />
      <p>
        <b>{props.title}</b> {props.children}
      </p>
      {props.action}
    </div>
  );
}

/** Says in a line why a run stands still, or what came of it. */
export function Situation() {
  const phase = usePhase();
  const reason = useStore((s) => s.currentRun.standing.reason);
  const outcome = useStore((s) => s.currentRun.standing.outcome);
  const shortage = useStore((s) => s.currentRun.standing.shortage);
  if (outcome) return <Result outcome={outcome} />;
  if (phase === "suspended") {
    return (
      <Banner icon={CloudOff} tone="amber" title="Suspended.">
        <Prose text={reason ?? ""} />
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

const endings: Partial<Record<Outcome["ending"], string>> = { not_a_bug: "Not a bug.", gave_up: "The model gave up." };

function Result({ outcome: { verdict, ending, fault, reason, proof, delivery } }: { outcome: Outcome }) {
  const look =
    verdict === "verified"
      ? { icon: ShieldCheck, tone: "green", title: "The fix is proved by tests in a fresh sandbox." }
      : verdict === "unverified"
        ? { icon: ShieldQuestionMark, tone: "violet", title: "There is a patch, but no proof." }
        : { icon: CircleX, tone: "red", title: endings[ending] ?? "No fix." };
  const why = [explain(fault, reason), verdict !== "verified" && proof?.reasons?.[0], delivery?.problem]
    .filter(Boolean)
    .join("; ");
  return (
    <Banner {...look}>
      <Prose text={why && `${why}. `} />
      {delivery?.branch && (
        <>
          It is on the branch <code>{delivery.branch}</code>
          {delivery.applied && ", and in the working tree"}.{" "}
        </>
      )}
      {delivery?.untracked_files &&
        `It needs untracked files, so the branch holds them: ${delivery.untracked_files.join(", ")}. `}
      {delivery?.restored_start && "Its starting commit is gone, so a commit below the fix puts those files back. "}
      {delivery?.pull_request?.startsWith("https://") && (
        <a href={delivery.pull_request} target="_blank" rel="noreferrer">
          Open the pull request
        </a>
      )}
    </Banner>
  );
}
