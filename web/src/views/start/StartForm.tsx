import { Lock, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Started } from "../../api/schema";
import { useMay } from "../../store";
import { onFields } from "../../ui/forms";
import { Notice, Problem, Spinner } from "../../ui/Notice";
import { useLaunch } from "../../ui/useLaunch";
import { dropDraft, restoreDraft, saveDraft } from "./draft";
import "../../styles/runs.css";

interface Props {
  /** Names the form's draft, and its last start. */
  id: string;
  title: string;
  elsewhere: { path: string; title: string };
  about: string;
  send: (fields: Record<string, string>, all: FormData) => Promise<Started>;
  children: ReactNode;
}

/** What the forms that start a run share. Their text stays after a start too, since a run's remedy may lead back here. */
export function StartForm({ id, title, elsewhere, about, send, children }: Props) {
  const { data: earlier = [] } = useLoad(api.runs);
  const { busy, error, run, start } = useLaunch(id);
  if (!useMay()("operator")) {
    return (
      <Notice icon={Lock} title="A viewer cannot start runs" page>
        <p>
          Sign in with a token from <code>hydra dashboard-token --role operator</code>.
        </p>
      </Notice>
    );
  }
  return (
    <form
      key={id}
      id={id}
      className="sheet narrow"
      ref={restoreDraft}
      onInput={(event) => saveDraft(event.currentTarget)}
      onReset={(event) => dropDraft(event.currentTarget)}
      onSubmit={onFields((fields, all) => start(() => send(fields, all)))}
    >
      <title>{`${title} · HydraNet`}</title>
      <header>
        <h1>{title}</h1>
        <Link href={elsewhere.path} className="button">
          {elsewhere.title}
        </Link>
      </header>
      <p className="faint">{about}</p>
      <div className="panel fields">{children}</div>
      <Suggestions id="repos" values={earlier.map((run) => run.repo)} />
      <Suggestions id="models" values={earlier.map((run) => run.model)} />
      <Problem error={error} />
      <footer>
        <span className="faint" role="status">
          {busy && "Copying the repository and preparing its sandbox. The first time, that can take minutes."}
          {run && (
            <>
              This form last started <Link href={`/runs/${run}`}>run {run}</Link>.
            </>
          )}
        </span>
        <span className="buttons">
          <button type="reset">Clear</button>
          <button className="primary" aria-disabled={busy}>
            {busy ? <Spinner /> : <Play />} Start
          </button>
        </span>
      </footer>
    </form>
  );
}

function Suggestions({ id, values }: { id: string; values: string[] }) {
  return (
    <datalist id={id}>
      {[...new Set(values)].filter(Boolean).map((value) => (
        <option key={value} value={value} />
      ))}
    </datalist>
  );
}
