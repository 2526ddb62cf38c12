import { Check, Copy, Download } from "lucide-react";
import { useCallback, useState } from "react";
import { api } from "../../api/client";
import { useLoad, useSubmit } from "../../api/hooks";
import type { Delivery, Outcome, Run } from "../../api/schema";
import { copyText, saveFile } from "../../ui/browser";
import { short } from "../../ui/format";
import { Problem } from "../../ui/Notice";
import { Account } from "./Account";

/** Where a run's patch is, and how to take it. */
export function Handover({ run, outcome, delivery }: { run: Run; outcome: Outcome; delivery: Delivery }) {
  const [copied, setCopied] = useState(false);
  const { error, submit } = useSubmit();
  // A run that was opened before its end did not have its command yet.
  const closed = useLoad(useCallback(async () => (run.state === "complete" ? run : api.run(run.run)), [run]));
  const command = closed.data?.merge_command;
  const { branch, commit = "" } = delivery;
  return (
    <section className="panel handover" aria-label="Handover">
      <Account of={outcome.proof} />
      <p>
        {branch ? (
          <>
            It is the {outcome.approved_commit === commit && "approved "}commit <code>{short(commit)}</code> on the
            branch <code>{branch}</code>
            {delivery.applied && ", and in the working tree"}.{" "}
          </>
        ) : (
          "There is no branch, only a patch. "
        )}
        {delivery.on_uncommitted_work && (
          <b className="amber toned">
            The branch also holds your uncommitted work, as a commit below the fix; the patch is the fix alone.{" "}
          </b>
        )}
        {delivery.untracked_files &&
          `It needs untracked files, so the branch holds them: ${delivery.untracked_files.join(", ")}. `}
        {delivery.restored_start && "Its starting commit is gone, so a commit below the fix puts those files back. "}
        {outcome.proof?.lines_not_run && (
          <b className="amber toned">No test ran these changed lines: {outcome.proof.lines_not_run.join(", ")}. </b>
        )}
        {outcome.proof?.debug_prints && (
          <b className="amber toned">It still adds debug prints: {outcome.proof.debug_prints.join(", ")}. </b>
        )}
        {outcome.verdict !== "verified" && "Read it before you take it. "}
        {delivery.pull_request?.startsWith("https://") && (
          <a href={delivery.pull_request} target="_blank" rel="noreferrer">
            Open the pull request
          </a>
        )}
      </p>
      <div className="take">
        {command && (
          <>
            <code role="group" aria-label="The command that merges it">
              {command}
            </code>
            <button onClick={() => void copyText("The command that merges it", command).then(setCopied)}>
              {copied ? <Check /> : <Copy />} Copy the command
            </button>
          </>
        )}
        <button onClick={() => submit(async () => saveFile(`hydra-${run.run}.patch`, await api.patch(run.run)))}>
          <Download /> Save the patch
        </button>
      </div>
      <Problem error={error ?? closed.error} />
    </section>
  );
}
