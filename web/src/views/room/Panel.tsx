import type { ReactNode } from "react";

export function Panel({ name, aside, children }: { name: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className={`panel ${name.toLowerCase()}`} aria-label={name}>
      <header>
        <h2>{name}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}
