import { Download, FileText, GitFork, OctagonX, Pause, Play } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { useSubmit } from "../../api/hooks";
import type { Run } from "../../api/schema";
import { steer, useConnected, useStore } from "../../store";
import { saveFile } from "../../ui/browser";
import { Dialog } from "../../ui/Dialog";
import { agentsOf, folderName } from "../../ui/format";
import { onFields } from "../../ui/forms";
import { Problem, Spinner } from "../../ui/Notice";
import { StatePill } from "../../ui/StatePill";
import { usePhase, useSteerable } from "./standing";

export function Heading({ run }: { run: Run }) {
  const phase = usePhase();
  const steerable = useSteerable();
  const model = useStore((s) => s.currentRun.standing.model) ?? run.model;
  const [open, setOpen] = useState<"issue" | "abort">();
  const { busy, error, submit } = useSubmit();
  const paused = useStore((s) => s.currentRun.standing.paused);
  const replaying = useStore((s) => s.replay.active);
  const connected = useConnected();
  const halted = paused === true || phase === "paused" || phase === "suspended" || phase === "interrupted";
  const parent = run.fork_of?.split("@")[0];
  return (
    <header className="heading">
      <div className="what">
        <div>
          <h1>{run.title}</h1>
          <StatePill phase={phase} />
          {paused && phase === "awaiting_approval" && <StatePill phase="paused" />}
          {replaying && <span className="pill">Replay</span>}
        </div>
        <p className="facts">
          <span title={run.repo}>{folderName(run.repo)}</span>
          <span className="mono">{run.run}</span>
          {run.agents && <span>{agentsOf(run)}</span>}
          {model && <span>{model}</span>}
          <span>{run.sandbox}</span>
          {parent && (
            <Link href={`/runs/${parent}`}>
              <GitFork /> forked from {parent}
            </Link>
          )}
        </p>
      </div>
      <div className="controls">
        {run.issue && (
          <button onClick={() => setOpen("issue")}>
            <FileText /> Issue
          </button>
        )}
        <button
          onClick={() => submit(async () => saveFile(`hydra-${run.run}.jsonl`, await api.export(run.run)))}
          title="Every event, as JSONL"
        >
          <Download /> Export
        </button>
        {steerable && (
          <>
            <button
              className={halted ? "primary" : undefined}
              aria-disabled={busy}
              onClick={() => {
                if (!busy) submit(() => steer({ signal: halted ? "resume" : "pause" }));
              }}
            >
              {halted ? <Play /> : <Pause />} {halted ? "Resume" : "Pause"}
            </button>
            <button className="danger" onClick={() => setOpen("abort")}>
              <OctagonX /> Abort
            </button>
          </>
        )}
      </div>
      <Problem error={error?.unreachable && connected ? undefined : error} />
      {open === "issue" && (
        <Dialog title="The issue" onClose={() => setOpen(undefined)}>
          <p className="scroll issue-text" tabIndex={0}>
            {run.issue}
          </p>
        </Dialog>
      )}
      {open === "abort" && steerable && <Abort onClose={() => setOpen(undefined)} />}
    </header>
  );
}

function Abort({ onClose }: { onClose: () => void }) {
  const { busy, error, submit } = useSubmit();
  return (
    <Dialog title="Abort this run?" onClose={onClose}>
      <form
        className="fields"
        onSubmit={onFields(({ text }) => submit(() => steer({ signal: "abort", text }).then(onClose)))}
      >
        <p className="faint">It ends now and cannot be resumed. Its checkpoints stay, and can be forked.</p>
        <label>
          Reason
          <input name="text" placeholder="Optional" autoComplete="off" />
        </label>
        <Problem error={error} />
        <div className="buttons">
          <button type="button" onClick={onClose}>
            Keep it running
          </button>
          <button className="danger" disabled={busy}>
            {busy ? <Spinner /> : <OctagonX />} Abort the run
          </button>
        </div>
      </form>
    </Dialog>
  );
}
