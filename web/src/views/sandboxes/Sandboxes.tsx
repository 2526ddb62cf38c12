import { Play } from "lucide-react";
import { Link, useLocation } from "wouter";
import { api } from "../../api/client";
import { useLoad, useSubmit } from "../../api/hooks";
import { useMay } from "../../store";
import { Field } from "../../ui/Field";
import { ago, folderName } from "../../ui/format";
import { onFields } from "../../ui/forms";
import { Loading, Problem, Spinner } from "../../ui/Notice";
import { Health } from "./Health";
import "../../styles/runs.css";
import "../../styles/sandboxes.css";

const fields = { repo: "Repository", app_start: "Start command", app_port: "Port", image: "Local image" };

export default function Sandboxes() {
  const { data: all, error } = useLoad(api.sandboxes, 2000);
  const may = useMay();
  return (
    <div className="sheet narrow">
      <title>Sandboxes · HydraNet</title>
      <header>
        <h1>Sandboxes</h1>
      </header>
      <p className="faint">
        Each runs a repository&apos;s app without a network, and follows the edits in its checkout.
      </p>
      <Problem error={error} />
      {all?.length === 0 && <p>There is no sandbox yet.</p>}
      {all && all.length > 0 && (
        <ul className="panel runs sandboxes" aria-label="Sandboxes">
          {all.map((sandbox) => (
            <li key={sandbox.id}>
              <Link href={`/sandboxes/${sandbox.id}`}>
                <span>
                  <Health state={sandbox.state} />
                </span>
                <span className="issue">
                  <b>{folderName(sandbox.repo)}</b>
                  <span className="faint mono">{sandbox.command ?? sandbox.id}</span>
                  {sandbox.state === "stopped" && <span className="faint">{sandbox.summary.split("\n")[0]}</span>}
                </span>
                <time className="faint" dateTime={sandbox.created}>
                  {ago(sandbox.created)}
                </time>
              </Link>
            </li>
          ))}
        </ul>
      )}
      {may("operator") && <Create />}
    </div>
  );
}

function Create() {
  const ready = useLoad(api.sandboxReadiness, 5000);
  const { busy, error, submit } = useSubmit();
  const [, navigate] = useLocation();
  if (!ready.data) return ready.error ? <Problem error={ready.error} /> : <Loading what="Asking Docker" />;
  const { problem, missing_images: missing } = ready.data;
  if (problem) return <Problem error={new Error(problem)} />;
  const create = onFields(({ repo = "", app_port: port, app_start: start, image }) =>
    submit(async () => {
      const created = await api.createSandbox({ repo, start, image, port: port ? Number(port) : undefined });
      navigate(`/sandboxes/${created.id}`);
    }),
  );
  const image = (
    <Field
      label={fields.image}
      name="image"
      className="mono"
      placeholder="hydra's own"
      hint="One that the server's Docker holds, with the app's language. A desktop is added if it has none."
    />
  );
  return (
    <form className="panel fields" onSubmit={create} aria-label="New sandbox">
      {missing.length > 0 && (
        <p className="caution" role="status">
          This version&apos;s image for {missing.join(" and ")} apps is not on the server yet. The first sandbox builds
          it, which needs a network and takes a few minutes. Or name a local image.
        </p>
      )}
      <Field
        label={fields.repo}
        name="repo"
        className="mono"
        placeholder="/path/on/the/server"
        hint="In a monorepo, the app's own folder."
        required
      />
      {missing.length > 0 && image}
      <details>
        <summary>Start command and more</summary>
        <div className="columns">
          <Field label={fields.app_start} name="app_start" className="mono" placeholder="Detected" />
          <Field label={fields.app_port} name="app_port" type="number" min={1} max={65535} placeholder="Detected" />
        </div>
        {missing.length === 0 && image}
      </details>
      <Problem error={error} fields={fields} />
      <div className="buttons">
        <button className="primary" disabled={busy}>
          {busy ? <Spinner /> : <Play />} Create
        </button>
      </div>
    </form>
  );
}
