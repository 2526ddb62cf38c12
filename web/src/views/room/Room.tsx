import { FileQuestionMark } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, useParams } from "wouter";
import { useThrottled } from "../../api/hooks";
import type { Run } from "../../api/schema";
import { openRun, useStore } from "../../store";
import { short } from "../../ui/format";
import { Loading, Notice, Problem } from "../../ui/Notice";
import { Approval } from "./Approval";
import { Budget } from "./Budget";
import { Changes } from "./Changes";
import { Gauge } from "./Gauge";
import { Genealogy } from "./Genealogy";
import { Heading } from "./Heading";
import { Inspector, type Subject } from "./Inspector";
import { Log } from "./Log";
import { Nodes } from "./Nodes";
import { Notes } from "./Notes";
import { Override } from "./Override";
import { Panel } from "./Panel";
import { Scrubber } from "./Scrubber";
import { Situation } from "./Situation";
import { Tests } from "./Tests";
import "../../styles/room.css";

export default function Room() {
  const { run: name = "" } = useParams();
  // For one render after a change of address, the store still holds the run before.
  const run = useStore((s) => (s.currentRun.name === name ? s.currentRun.run : undefined));
  const caughtUp = useStore((s) => s.currentRun.caughtUp);
  const error = useStore((s) => s.currentRun.error);
  useEffect(() => {
    const moment = Math.floor(Number(new URLSearchParams(location.search).get("at")));
    return openRun(name, moment > 0 ? moment : undefined);
  }, [name]);
  if (error) {
    return (
      <Notice icon={FileQuestionMark} title="This run cannot be opened" page>
        <Problem error={error} />
        <Link href="/">See the runs</Link>
      </Notice>
    );
  }
  return run && caughtUp ? <Panels run={run} /> : <Loading what="Reading the run's history" />;
}

function Panels({ run }: { run: Run }) {
  const [subject, inspect] = useState<Subject>();
  const crowded = useStore((s) => s.genealogy.attempts.length > 2);
  return (
    <div className="room">
      <title>{`${run.title} · HydraNet`}</title>
      <Heading run={run} />
      <Approval run={run.run} />
      <Situation run={run} />
      <Notes run={run.run} />
      <div className={crowded ? "panels crowded" : "panels"}>
        <Genealogy inspect={inspect} />
        <div className="instruments">
          {!run.verifies && <Gauge reaper={run.reaper} />}
          <Tests inspect={inspect} />
          {!run.verifies && <Budget budget={run.budget} />}
          <Nodes />
        </div>
        <Log inspect={inspect} />
        <CurrentDiff run={run.run} />
      </div>
      <div className="dock">
        <Scrubber run={run.run} />
        {!run.verifies && <Override />}
      </div>
      {subject && <Inspector run={run.run} subject={subject} onClose={() => inspect(undefined)} />}
    </div>
  );
}

function CurrentDiff({ run }: { run: string }) {
  const commit = useThrottled(
    useStore((s) => s.currentRun.standing.commit),
    200,
  );
  return (
    <Panel name="Diff" aside={commit && <span className="mono faint">base → {short(commit)}</span>}>
      <Changes run={run} at={commit} />
    </Panel>
  );
}
