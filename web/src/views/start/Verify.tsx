import { api } from "../../api/client";
import { LeaveFields, OtherSettings, RepoField, Setting, settingsOf } from "./Setting";
import { StartForm } from "./StartForm";

/** A patch travels as its bytes, since it must match files in any encoding and with any line endings. */
async function patchOf(file: FormDataEntryValue | null) {
  if (!(file instanceof File) || !file.name) return {};
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { patch: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")), patch_name: file.name };
}

export default function Verify() {
  return (
    <StartForm
      id="verify"
      title="Verify a change"
      elsewhere={{ path: "/new", title: "Fix a bug" }}
      about="A test must fail without the change and pass with it, and nothing may break. No model is called. Fields left empty keep your settings."
      send={async ({ repo = "", base, head, pull_request, issue, ...rest }, all) =>
        api.verify({
          repo,
          base,
          head,
          pull_request,
          issue,
          settings: settingsOf(rest),
          ...(await patchOf(all.get("patch"))),
        })
      }
    >
      <RepoField />
      <p className="faint">Name the change in one of three ways, or in none to judge the working tree.</p>
      <div className="columns">
        <Setting name="head" className="mono" placeholder="feature/rounding" />
        <Setting name="pull_request" type="url" placeholder="https://github.com/…/pull/12" />
        <Setting name="patch" type="file" />
      </div>
      <Setting name="base" className="mono" placeholder="The default branch" hint="Where the change branched off." />
      <Setting
        name="test"
        hint="Needed only if the change brings no test of its own."
        className="mono"
        placeholder="pytest tests/test_cart.py"
      />
      <details>
        <summary>More</summary>
        <Setting name="issue" placeholder="What the change is meant to fix" />
        <div className="columns">
          <Setting name="suite" className="mono" placeholder="Detected" />
          <LeaveFields />
          <Setting name="timeout" placeholder="30m" />
        </div>
        <OtherSettings />
      </details>
    </StartForm>
  );
}
