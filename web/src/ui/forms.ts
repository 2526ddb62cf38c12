import type { SyntheticEvent } from "react";

/** Makes a form's submit handler from a function of its filled-in texts. */
export function onFields(use: (fields: Record<string, string>, all: FormData) => void) {
  return (event: SyntheticEvent<HTMLFormElement>) => {
    event.preventDefault();
    const fields: Record<string, string> = {};
    const all = new FormData(event.currentTarget);
    for (const [name, value] of all) {
      if (typeof value === "string" && value.trim()) fields[name] = value.trim();
    }
    use(fields, all);
  };
}
