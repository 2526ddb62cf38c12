import { KeyRound } from "lucide-react";
import { useSubmit } from "../api/hooks";
import { signIn, useStore } from "../store";
import { onFields } from "../ui/forms";
import { Notice, Problem } from "../ui/Notice";

export function SignIn() {
  const refusal = useStore((s) => s.session.refusal);
  const { busy, error, submit } = useSubmit();
  return (
    <Notice icon={KeyRound} title="Sign in to the War Room" page>
      <title>Sign in · HydraNet</title>
      <p>
        Run <code>hydra dashboard</code> to open a signed-in page, or paste a token from{" "}
        <code>hydra dashboard-token</code>.
      </p>
      <form className="inline" onSubmit={onFields(({ token = "" }) => submit(() => signIn(token)))}>
        <input
          name="token"
          type="password"
          aria-label="Token"
          placeholder="Token"
          autoComplete="off"
          pattern="\s*[\w.\-]+\s*"
          title="The token alone: letters, digits, dots, dashes and underscores"
          required
        />
        <button className="primary" disabled={busy}>
          Sign in
        </button>
      </form>
      <Problem error={error ?? refusal} />
    </Notice>
  );
}
