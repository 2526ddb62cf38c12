import type { SyntheticEvent } from "react";

/** Makes a form's submit handler from a function of its filled-in fields. */
export function onFields(use: (fields: Record<string, string>) => void) {
  return (event: SyntheticEvent<HTMLFormElement>) => {
    event.preventDefault();
    const fields: Record<string, string> = {};
    for (const [name, value] of new FormData(event.currentTarget)) {
      if (typeof value === "string" && value.trim()) fields[name] = value.trim();
    }
    use(fields);
  };
}
