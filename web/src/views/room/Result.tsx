import { CircleX, GitFork, OctagonX, ShieldCheck, ShieldQuestionMark } from "lucide-react";
import { Link } from "wouter";
import type { Outcome, Run } from "../../api/schema";
import { useMay } from "../../store";
import { Prose } from "../../ui/Notice";
import { explain } from "../../ui/settings";
import { phaseOf, phases } from "../../ui/StatePill";
import { Banner } from "./Banner";
import { Handover } from "./Handover";

const endings: Record<Outcome["ending"], string> = {
  fixed: "No fix.",
  not_a_bug: "Not a bug.",
  gave_up: "The model gave up.",
  out_of_budget: "No fix within the budget.",
  aborted: "Aborted.",
  unusable: "The run could not begin its work.",
  error: "An error ended the run.",
};

function headline({ verdict, ending }: Outcome, run: Run) {
  if (verdict === "verified") return { icon: ShieldCheck, title: "The fix is proved by tests in a fresh sandbox." };
  if (verdict === "unverified") return { icon: ShieldQuestionMark, title: "There is a patch, but no proof." };
  const title = run.verifies && ending === "fixed" ? "The change is no fix." : endings[ending];
  return { icon: ending === "aborted" ? OctagonX : CircleX, title };
}

/** What came of a run, and the ways on from there. */
export function Result({ run, outcome }: { run: Run; outcome: Outcome }) {
  const { verdict, ending, fault, reason, proof, result, delivery } = outcome;
  const doubt = explain(proof?.doubts?.[0]?.fault, proof?.reasons?.[0]);
  const why = [explain(fault, reason), doubt, delivery?.problem].filter(Boolean).join("; ");
  const goOn = useMay()("operator") && verdict !== "verified" && ending !== "unusable" && (
    <Link href={`/runs/${run.run}/fork/${result?.commit ?? "base"}`} className="button">
      <GitFork /> Go on in a fork
    </Link>
  );
  return (
    <>
      <Banner {...headline(outcome, run)} tone={phases[phaseOf(outcome)].tone} action={goOn}>
        <Prose text={why.replace(/[^.!?]$/, "$&.")} />
      </Banner>
      {delivery?.patch && !run.verifies && <Handover run={run} outcome={outcome} delivery={delivery} />}
    </>
  );
}
