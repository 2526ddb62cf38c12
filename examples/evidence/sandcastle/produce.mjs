// Usage: node produce.mjs REPO IMAGE OUT COMMAND...
// Runs commands on a repository's HEAD in a Sandcastle sandbox, and writes hydra.sandbox_smoke.v1 to OUT.
// Sandcastle needs an image whose own command keeps running, and whose user has your id.
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createSandbox } from "@ai-hero/sandcastle";
import { docker } from "@ai-hero/sandcastle/sandboxes/docker";

const [repo, image, out, ...scripts] = process.argv.slice(2);
if (!repo || !image || !out || scripts.length === 0) {
  process.stderr.write("an argument is missing\n  node produce.mjs REPO IMAGE OUT COMMAND...\n");
  process.exit(2);
}

/** @type {(program: string, ...args: string[]) => string} */
const ask = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();

rmSync(out, { force: true });
mkdirSync(dirname(out), { recursive: true });
const head = ask("git", "-C", repo, "rev-parse", "HEAD");
const digest = ask("docker", "image", "inspect", "--format", "{{.Id}}", image);

// Sandcastle adds a branch and lets the sandbox write to .git, so it gets a clone.
const clone = mkdtempSync(join(tmpdir(), "evidence-"));
const commands = [];
const artifacts = [];
try {
  ask("git", "clone", "--quiet", "--no-hardlinks", repo, clone);
  const sandbox = await createSandbox({
    cwd: clone,
    branch: `evidence-${head}`,
    baseBranch: head,
    sandbox: docker({ imageName: digest, network: "none" }),
  });
  try {
    for (const command of scripts) {
      const { stdout, stderr, exitCode } = await sandbox.exec(command);
      const log = stdout + stderr;
      const path = `${basename(out, ".json")}-${commands.length + 1}.log`;
      writeFileSync(join(dirname(out), path), log);
      artifacts.push({ path, sha256: createHash("sha256").update(log).digest("hex"), size: Buffer.byteLength(log) });
      commands.push({ command, exit_status: exitCode, log_summary: log.slice(-2000) });
    }
  } finally {
    await sandbox.close();
  }
} finally {
  rmSync(clone, { recursive: true, force: true });
}

const failed = commands.findIndex((command) => command.exit_status !== 0);
const evidence = {
  schema: "hydra.sandbox_smoke.v1",
  producer: "hydranet-sandcastle-producer",
  created: new Date().toISOString(),
  provider: "sandcastle/docker",
  image_digest: digest,
  head_commit: head,
  verdict: failed < 0 ? "passed" : "failed",
  failure_reason: failed < 0 ? undefined : `command ${failed + 1} failed`,
  commands,
  artifacts,
};
writeFileSync(out, JSON.stringify(evidence, null, 2) + "\n");
process.exitCode = failed < 0 ? 0 : 1;
