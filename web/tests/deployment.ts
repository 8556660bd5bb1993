// A real server and agent in a scratch folder, fed by a simulated bank.
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { ServerReport } from "../src/operations";

/** It only ends a test that would hang. */
export const patienceMs = Number(process.env.PATIENCE_MS ?? 120_000);

export async function eventually(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + patienceMs; !(await condition()); await setTimeout(100)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${condition.toString()}`);
  }
}

async function freeAddress(): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return `127.0.0.1:${port}`;
}

export class Deployment {
  url = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "redomirror-browser-"));
  private readonly processes = new Map<string, ChildProcess>();

  /** The words are split at blanks. */
  run(words: string, input = ""): string {
    return execFileSync("redomirror", words.split(" "), { cwd: this.folder, input, encoding: "utf8" });
  }

  status(): ServerReport {
    return JSON.parse(this.run("api status --config server.toml")) as ServerReport;
  }

  /** Runs SQL on a SQLite file in the folder. */
  sql(file: string, statement: string): string {
    return execFileSync("sqlite3", ["-cmd", `.timeout ${patienceMs}`, file, statement], { cwd: this.folder, encoding: "utf8" }).trim();
  }

  async start(settings: string): Promise<void> {
    const address = await freeAddress();
    this.url = `http://${address}/`;
    this.run(`init --name bank --server ${await freeAddress()} --archive-dir oracle/archive --online-log oracle/online --dictionary oracle/dictionary.json`);
    this.edit("server.toml", "127.0.0.1:7421", address);
    appendFileSync(join(this.folder, "server.toml"), settings);
    this.launch("oracle", "redomirror-sim", "live oracle --workload bank --rate 50 --readable --mistake BANK.TRANSFERS");
    await this.startServer();
    await eventually(() => this.text("oracle/source-url") !== "" && this.text("oracle/dictionary.json").trimEnd().endsWith("}"));
    this.edit("agent.toml", "[source]", `[source]\nurl = '${this.text("oracle/source-url").trim()}'`);
    this.launch("agent", "redomirror", "agent --config agent.toml");
  }

  async startServer(): Promise<void> {
    this.launch("server", "redomirror", "server --config server.toml");
    await eventually(() => fetch(`${this.url}healthz`).then((response) => response.ok, () => false));
  }

  /** The user INTERN deletes all transfers. */
  makeMistake(): void {
    this.processes.get("oracle")?.kill("SIGUSR1");
  }

  /** Until "lock" is killed. */
  lockTarget(): void {
    const holder = spawn("sqlite3", ["mirror.db"], { cwd: this.folder, stdio: ["pipe", "ignore", "inherit"] });
    holder.stdin.write(`.timeout ${patienceMs}\nBEGIN IMMEDIATE;\n`);
    this.processes.set("lock", holder);
  }

  async kill(name: string): Promise<void> {
    const child = this.processes.get(name);
    this.processes.delete(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async remove(): Promise<void> {
    for (const name of [...this.processes.keys()]) await this.kill(name);
    rmSync(this.folder, { recursive: true });
  }

  private text(file: string): string {
    const path = join(this.folder, file);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  private edit(file: string, old: string, replacement: string): void {
    writeFileSync(join(this.folder, file), this.text(file).replace(old, replacement));
  }

  private launch(name: string, program: string, words: string): void {
    this.processes.set(name, spawn(program, words.split(" "), { cwd: this.folder, stdio: ["ignore", "ignore", "inherit"] }));
  }
}
