import type { ComponentProps } from "react";

export function Field({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<"input">) {
  return (
    <label>
      {label}
      <input autoComplete="off" autoCapitalize="off" spellCheck={false} {...input} />
      {hint && <small>{hint}</small>}
    </label>
  );
}
