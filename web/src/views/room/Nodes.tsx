import type { Node, SandboxUsage } from "../../api/schema";
import { useStore } from "../../store";
import { bytes, plural } from "../../ui/format";
import { Meter } from "../../ui/Meter";
import { Panel } from "./Panel";

const tones: Record<Node["state"], string> = {
  ready: "green",
  unfit: "amber",
  draining: "amber",
  drained: "grey",
  down: "red",
  revoked: "grey",
};

export function Nodes() {
  const nodes = useStore((s) => s.nodes);
  const replaying = useStore((s) => s.replay.active);
  return (
    <Panel name="Nodes" aside={replaying && Boolean(nodes?.length) && <span className="faint">as they are now</span>}>
      <div className="body">
        {!nodes?.length && (
          <p className="faint">{nodes ? "No node has joined the cluster yet." : "Asking the server…"}</p>
        )}
        {nodes?.map((node) => (
          <Machine key={node.name} node={node} />
        ))}
      </div>
    </Panel>
  );
}

function Machine({ node }: { node: Node }) {
  const memoryLimit = useStore((s) => s.logs.events[0]?.settings?.memory) ?? 0;
  const sandboxes = node.sandboxes ?? [];
  const sum = (of: (usage: SandboxUsage) => number) => sandboxes.reduce((total, usage) => total + of(usage), 0);
  const [cpu, memory] = [sum((s) => s.cpu_percent), sum((s) => s.memory_bytes)];
  return (
    <div className="machine" role="group" aria-label={node.name}>
      <p>
        <b>{node.name}</b>
        <span className="faint">
          {node.role === "sandbox" ? plural(sandboxes.length, "sandbox", "sandboxes") : node.role}
        </span>
        <span className={`pill state ${tones[node.state]}`}>{node.state}</span>
      </p>
      {node.problem && <p className="faint">{node.problem}</p>}
      {node.healthy && node.role === "sandbox" && (
        <div className="meters">
          {node.capacity > 0 && (
            <Meter
              label="Load"
              value={node.load}
              max={node.capacity}
              text={`${node.load}`}
              aside={`/ ${node.capacity}`}
            />
          )}
          <Meter label="CPU" value={cpu} max={100 * Math.max(1, sandboxes.length)} text={`${Math.round(cpu)}%`} />
          <Meter label="RAM" value={memory} max={memoryLimit * sandboxes.length} text={bytes(memory)} />
        </div>
      )}
      {node.healthy && node.role === "inference" && (
        <p className="facts">
          <span>{node.model ?? "no model called yet"}</span>
          <span>load {node.load}</span>
          {node.vram_bytes > 0 && <span>{bytes(node.vram_bytes)} of VRAM</span>}
        </p>
      )}
    </div>
  );
}
