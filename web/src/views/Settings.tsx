import { Lock } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { useLoad, useSubmit } from "../api/hooks";
import type { ServerSettings } from "../api/schema";
import { refreshPreviews, useMay } from "../store";
import { Loading, Notice, Problem } from "../ui/Notice";
import "../styles/runs.css";
import "../styles/sandboxes.css";

export default function Settings() {
  const may = useMay();
  return may("admin") ? (
    <Switches />
  ) : (
    <Notice icon={Lock} title="Only an admin sees the settings" page>
      <p>
        Sign in with a token from <code>hydra dashboard-token --role admin</code>.
      </p>
    </Notice>
  );
}

function Switches() {
  const loaded = useLoad(api.settings);
  const [saved, setSaved] = useState<ServerSettings>();
  const { busy, error, submit } = useSubmit();
  const settings = saved ?? loaded.data;
  if (!settings && !loaded.error) return <Loading what="Loading the settings" />;
  const change = (enableSandboxes: boolean) =>
    submit(async () => {
      setSaved(await api.changeSettings({ enableSandboxes }));
      await refreshPreviews();
    });
  return (
    <div className="sheet narrow">
      <title>Settings · HydraNet</title>
      <header>
        <h1>Settings</h1>
      </header>
      <div className="panel switch">
        <input
          id="sandboxes"
          type="checkbox"
          role="switch"
          aria-describedby="sandboxes-hint"
          checked={settings?.enableSandboxes ?? false}
          disabled={settings?.overriddenBy !== undefined}
          onChange={(event) => !busy && change(event.target.checked)}
        />
        <label htmlFor="sandboxes">Sandboxes (preview)</label>
        <p id="sandboxes-hint" className="faint">
          Run a repository&apos;s app in a container, and use its desktop here. Turning this off hides existing
          sandboxes, and deletes none.
          {settings?.overriddenBy && (
            <>
              {" "}
              <code>{settings.overriddenBy}</code> is set on the server, and decides instead.
            </>
          )}
        </p>
      </div>
      <Problem error={error ?? (saved ? undefined : loaded.error)} />
    </div>
  );
}
