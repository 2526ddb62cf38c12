interface Props {
  label: string;
  value: number;
  max: number;
  /** The value in words, and what to show faintly after it. */
  text: string;
  aside?: string;
  tone?: string;
}

export function Meter({ label, value, max, text, aside, tone }: Props) {
  const share = max > 0 ? Math.min(1, value / max) : 0;
  return (
    <div className={`meter ${tone ?? (share >= 0.9 ? "red" : share >= 0.7 ? "amber" : "blue")}`}>
      <span>{label}</span>
      <span className="figure">
        {text} {aside && <span className="faint">{aside}</span>}
      </span>
      <div
        className="track"
        role="meter"
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={1}
        aria-valuenow={share}
        aria-valuetext={`${text} ${aside ?? ""}`}
      >
        <div style={{ width: `${100 * share}%` }} />
      </div>
    </div>
  );
}
