import { ExternalLink, Lock, MonitorOff, Trash2 } from "lucide-react";
import { useCallback } from "react";
import { useLocation, useParams } from "wouter";
import { api } from "../../api/client";
import { useLoad, useSubmit } from "../../api/hooks";
import type { AppStatus } from "../../api/schema";
import { useMay } from "../../store";
import { ago, folderName } from "../../ui/format";
import { Loading, Notice, Problem, Prose, Spinner } from "../../ui/Notice";
import { Health } from "./Health";
import "../../styles/runs.css";
import "../../styles/sandboxes.css";

export default function Sandbox() {
  const { id = "" } = useParams();
  const loaded = useLoad(
    useCallback(() => api.sandbox(id), [id]),
    1500,
  );
  const { busy, error, submit } = useSubmit();
  const [, navigate] = useLocation();
  const may = useMay();
  const sandbox = loaded.data;
  if (!sandbox) {
    return <div className="sheet">{loaded.error ? <Problem error={loaded.error} /> : <Loading what="Loading" />}</div>;
  }
  const remove = () =>
    submit(async () => {
      await api.deleteSandbox(sandbox.id);
      navigate("/sandboxes");
    });
  return (
    <div className="sheet sandbox">
      <title>{`${folderName(sandbox.repo)} · HydraNet`}</title>
      <header>
        <h1>{folderName(sandbox.repo)}</h1>
        <Health state={sandbox.state} />
        {sandbox.url && (
          <a className="button" href={sandbox.url} target="_blank" rel="noreferrer">
            <ExternalLink /> Open the app
          </a>
        )}
        {may("operator") && (
          <button className="danger" onClick={remove} disabled={busy}>
            {busy ? <Spinner /> : <Trash2 />} Delete
          </button>
        )}
      </header>
      <p className="faint">
        {sandbox.repo} {sandbox.command && <code>{sandbox.command}</code>}
        {sandbox.checked && ` checked ${ago(sandbox.checked)}`}
      </p>
      <Problem error={error ?? (sandbox.state === "failed" ? new Error(sandbox.summary) : undefined)} />
      <section className="panel desktop" aria-label="Desktop">
        <Desktop sandbox={sandbox} allowed={may("operator")} />
      </section>
      {sandbox.logs && (
        <pre className="panel log" tabIndex={0} role="log" aria-label="The app's log" aria-live="off">
          {sandbox.logs}
        </pre>
      )}
    </div>
  );
}

const onServer = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

function Desktop({ sandbox, allowed }: { sandbox: AppStatus; allowed: boolean }) {
  const url = sandbox.desktop_url;
  if (sandbox.state === "stopped") {
    return (
      <Notice icon={MonitorOff} title="The sandbox has stopped">
        <p>
          <Prose text={sandbox.summary} />
        </p>
      </Notice>
    );
  }
  if (!allowed) return <Notice icon={Lock} title="A viewer cannot open the desktop" />;
  if (!url && sandbox.state === "starting") return <Loading what={sandbox.summary || "Starting"} />;
  if (!url) return <Notice icon={MonitorOff} title="No desktop is running" />;
  if (!onServer || new URL(url).hostname !== "127.0.0.1") {
    return (
      <Notice icon={MonitorOff} title="The desktop cannot be embedded from here">
        <p>
          It listens on the server, at <code>{new URL(url).host}</code>. Forward that port with <code>ssh -L</code>,
          then{" "}
          <a href={url} target="_blank" rel="noreferrer">
            open it
          </a>
          .
        </p>
      </Notice>
    );
  }
  // The page comes from the sandbox, on a port of its own. It may not navigate this one, or open others.
  return <iframe key={url} title="The sandbox's desktop" src={url} sandbox="allow-scripts allow-same-origin" />;
}
