import { useState } from "react";
import type { Reaper } from "../../api/schema";
import { useStore } from "../../store";
import { Meter } from "../../ui/Meter";
import { Panel } from "./Panel";

const radius = 84;
const arc = `M${-radius} 0A${radius} ${radius} 0 0 1 ${radius} 0`;

/** A point of the dial, which runs from 0 on the left to 1 on the right. */
const onDial = (value: number, r: number) => ({ x: -r * Math.cos(value * Math.PI), y: -r * Math.sin(value * Math.PI) });

export function Gauge({ reaper }: { reaper: Reaper }) {
  const attempts = useStore((s) => s.genealogy.attempts);
  const focus = useStore((s) => s.currentRun.standing.focus);
  const [chosen, choose] = useState(0);
  const attempt = attempts.find((a) => a.number === chosen) ?? attempts.find((a) => a.number === focus);
  const {
    total = 0,
    patch_similarity = 0,
    command_repetition = 0,
    error_match = 0,
    stall = 0,
    why,
    warned,
  } = attempt?.score ?? {};
  const [tone, word] = !reaper.enabled
    ? ["grey", "Reaper off"]
    : attempt?.state === "reaped"
      ? ["red", "Reaped"]
      : total >= reaper.threshold
        ? ["red", "Dead end"]
        : warned || total >= (2 / 3) * reaper.threshold
          ? ["amber", "Circling"]
          : ["blue", "No loop"];
  const [inner, outer, label] = [
    onDial(reaper.threshold, radius - 11),
    onDial(reaper.threshold, radius + 11),
    onDial(reaper.threshold, radius + 15),
  ];
  const part = (name: string, value: number, weight: number) => (
    <Meter label={name} value={value} max={1} text={value.toFixed(2)} aside={`× ${weight.toFixed(2)}`} tone={tone} />
  );
  const chooser = attempts.length > 1 && (
    <select
      aria-label="Attempt to gauge"
      value={attempt?.number === chosen ? chosen : 0}
      onChange={(e) => choose(Number(e.target.value))}
    >
      <option value={0}>Latest: {focus}</option>
      {attempts.map((a) => (
        <option key={a.number} value={a.number}>
          Attempt {a.number}
        </option>
      ))}
    </select>
  );
  return (
    <Panel name="Convergence" aside={chooser}>
      <div className={`body ${tone}`}>
        <div
          className="dial"
          role="meter"
          aria-label="Convergence on a dead end"
          aria-valuemin={0}
          aria-valuemax={1}
          aria-valuenow={total}
          aria-valuetext={`${total.toFixed(2)}; the Reaper fires at ${reaper.threshold}`}
        >
          <svg viewBox="-150 -106 300 116" aria-hidden>
            <path className="rail" d={arc} />
            <path className="zone" d={arc} pathLength={1} strokeDasharray={`0 ${reaper.threshold} 1`} />
            <path className="value" d={arc} pathLength={1} strokeDasharray={`${total} 2`} />
            <line x1={inner.x} y1={inner.y} x2={outer.x} y2={outer.y} />
            <text {...label} className="threshold" textAnchor={reaper.threshold < 0.5 ? "end" : "start"}>
              {reaper.threshold > 0.15 && reaper.threshold < 0.85 && "fires at "}
              {reaper.threshold.toFixed(2)}
            </text>
            <text y={-22} className="total">
              {total.toFixed(2)}
            </text>
            <text y={-1} className="word">
              {word}
            </text>
          </svg>
        </div>
        {part("Patch similarity", patch_similarity, reaper.alpha)}
        {part("Command repetition", command_repetition, reaper.beta)}
        {part("Error match", error_match, reaper.gamma)}
        {stall > reaper.alpha * patch_similarity + reaper.beta * command_repetition + reaper.gamma * error_match && (
          <Meter label="Stall, which overrules them" value={stall} max={1} text={stall.toFixed(2)} tone={tone} />
        )}
        {why && tone !== "blue" && <p className="why">{why}</p>}
      </div>
    </Panel>
  );
}
