import { Check, Hand, Undo2 } from "lucide-react";
import { useState } from "react";
import { useSubmit } from "../../api/hooks";
import type { Event } from "../../api/schema";
import { steer, useStore } from "../../store";
import { Dialog } from "../../ui/Dialog";
import { short } from "../../ui/format";
import { Problem, Spinner } from "../../ui/Notice";
import { Account } from "./Account";
import { Banner } from "./Banner";
import { Changes } from "./Changes";
import { useSteerable } from "./standing";
import { ProofFacts } from "./Tests";

export function Approval({ run }: { run: string }) {
  const question = useStore((s) => s.currentRun.standing.awaiting);
  // A draft outlives a look at the past, during which its question is not shown.
  const [draft, setDraft] = useState({ seq: 0, text: "" });
  if (!question) return null;
  const { seq } = question;
  // The key keeps one question's diff and feedback from ever standing under another's buttons.
  return (
    <Question
      key={seq}
      run={run}
      question={question}
      text={draft.seq === seq ? draft.text : ""}
      setText={(text) => setDraft({ seq, text })}
    />
  );
}

function Question(props: { run: string; question: Event; text: string; setText: (text: string) => void }) {
  const { run, question, text, setText } = props;
  const steerable = useSteerable();
  const [open, setOpen] = useState(steerable);
  const [diffShown, setDiffShown] = useState(false);
  const { busy, error, submit } = useSubmit();
  const { commit = "", made_from: madeFrom, proof, summary = "" } = question;
  const review = <button onClick={() => setOpen(true)}>Review</button>;
  return (
    <>
      <Banner icon={Hand} tone="amber" title="Waiting for approval." action={review}>
        Attempt {question.attempt} proposes {summary}
        {question.rejected_before && " that was rejected before"}. The run is halted until someone answers.
      </Banner>
      {open && (
        <Dialog title={`Approve ${summary}?`} wide onClose={() => setOpen(false)}>
          <p className="facts">
            <span>Attempt {question.attempt}</span>
            <span className="mono">
              {madeFrom ? "commit" : "checkpoint"} {short(commit)}
            </span>
            <span>{madeFrom ? "The branch gets this very commit" : "Your answer holds for exactly these files"}</span>
          </p>
          {question.rejected_before && (
            <Banner icon={Undo2} tone="amber" title="Rejected before.">
              The model offers exactly the same files again.
            </Banner>
          )}
          <Account of={proof} />
          {proof && <ProofFacts proof={proof} />}
          <Changes run={run} at={madeFrom ?? commit} onShown={setDiffShown} />
          {steerable && (
            <footer>
              <Problem error={error} />
              <div className="inline">
                <textarea
                  rows={1}
                  aria-label="Feedback"
                  placeholder="Feedback for the model, if you reject"
                  value={text}
                  onChange={(e) => setText(e.target.value)}
                />
                <button
                  className="danger"
                  disabled={busy}
                  onClick={() => submit(() => steer({ signal: "reject", commit, text }))}
                >
                  <Undo2 /> Reject
                </button>
                <button
                  className="primary"
                  disabled={busy || !diffShown}
                  onClick={() => submit(() => steer({ signal: "approve", commit }))}
                >
                  {busy ? <Spinner /> : <Check />} Approve
                </button>
              </div>
            </footer>
          )}
        </Dialog>
      )}
    </>
  );
}
