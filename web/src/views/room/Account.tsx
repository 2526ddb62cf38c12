import { Fragment } from "react";
import type { Proof } from "../../api/schema";
import { Prose } from "../../ui/Notice";

/** What the model says of its fix. The caveats come first, since a long account scrolls. */
export function Account({ of }: { of?: Proof }) {
  const { cause, change, caveats } = of?.account ?? {};
  const parts = Object.entries({ Caveats: caveats, Cause: cause, Change: change }).filter(([, text]) => text);
  return (
    parts.length > 0 && (
      <div className="account" role="group" aria-label="The model's account" tabIndex={0}>
        <p className="faint">In the model's words, which no test vouches for:</p>
        <dl>
          {parts.map(([name, text = ""]) => (
            <Fragment key={name}>
              <dt className={name === "Caveats" ? "amber toned" : "faint"}>{name}</dt>
              <dd>
                <Prose text={text} />
              </dd>
            </Fragment>
          ))}
        </dl>
      </div>
    )
  );
}
