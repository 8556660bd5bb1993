// A real server and agent in a scratch folder, fed by a simulated bank.
import { execFileSync, spawn, type ChildProcess, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { ServerReport } from "../src/operations";
import { freePort } from "./ports";

/** It only ends a test that would hang. */
export const patienceMs = Number(process.env.PATIENCE_MS ?? 120_000);

export async function eventually(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + patienceMs; !(await condition()); await setTimeout(100)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${condition.toString()}`);
  }
}

export class Deployment {
  url = "";
  private agentsAddress = "";
  private readonly folders: string[] = [];
  private readonly folder = this.scratchFolder();
  private readonly processes = new Map<string, { child: ChildProcess; killSignal: SpawnOptions["killSignal"] }>();

  /** It is removed with the deployment. */
  scratchFolder(): string {
    const folder = mkdtempSync(join(tmpdir(), "redomirror-browser-"));
    this.folders.push(folder);
    return folder;
  }

  path = (file = "") => join(this.folder, file);

  /** The words are split at blanks. */
  run(words: string, input = ""): string {
    return execFileSync("redomirror", words.split(" "), { cwd: this.folder, input, encoding: "utf8", maxBuffer: Infinity });
  }

  status(): ServerReport {
    return JSON.parse(this.run("api status --config server.toml")) as ServerReport;
  }

  /** Runs SQL on a SQLite file in the folder. */
  sql(file: string, statement: string): string {
    return execFileSync("sqlite3", ["-cmd", `.timeout ${patienceMs}`, file, statement], { cwd: this.folder, encoding: "utf8" }).trim();
  }

  /** `settings` are added to the server's file. */
  async start(settings = ""): Promise<void> {
    const address = `127.0.0.1:${await freePort()}`;
    this.agentsAddress = `127.0.0.1:${await freePort()}`;
    this.url = `http://${address}/`;
    this.run(`init --name bank --server ${this.agentsAddress} --archive-dir oracle/archive --online-log oracle/online --dictionary oracle/dictionary.json`);
    this.edit("server.toml", "127.0.0.1:7421", address);
    appendFileSync(join(this.folder, "server.toml"), settings);
    this.launch("oracle", "redomirror-sim", "live oracle --workload bank --rate 50 --readable --mistake BANK.TRANSFERS");
    await this.startServer();
    await this.awaitSource("oracle");
    this.edit("agent.toml", "[source]", `[source]\nurl = '${await this.sourceUrl("oracle")}'`);
    this.launch("agent", "redomirror", "agent --config agent.toml");
  }

  awaitSource = (name: string) => eventually(() => this.text(`${name}/dictionary.json`).trimEnd().endsWith("}"));

  async sourceUrl(name: string): Promise<string> {
    await eventually(() => this.text(`${name}/source-url`) !== "");
    return this.text(`${name}/source-url`).trim();
  }

  /** One beside "agent". `keys` are those of its file from [source] on. */
  startAgent(name: string, keys: string, linkKeys = ""): void {
    this.write(`${name}.toml`, `name = '${name}'\nstate_dir = '${name}-state'\n[link]\nserver = '${this.agentsAddress}'\nsecret_file = 'secret'\nchannels = 1\n${linkKeys}\n[source]\n${keys}`);
    this.launch(name, "redomirror", `agent --config ${name}.toml`);
  }

  async startServer(): Promise<void> {
    this.launch("server", "redomirror", "server --config server.toml");
    await eventually(() => fetch(`${this.url}healthz`).then((response) => response.ok, () => false));
  }

  /** The user INTERN deletes all transfers. */
  makeMistake(): void {
    this.signal("oracle", "SIGUSR1");
  }

  signal(name: string, signal: NodeJS.Signals): void {
    this.processes.get(name)?.child.kill(signal);
  }

  /** Until "lock" is killed. */
  lockTarget(): void {
    const holder = spawn("sqlite3", ["mirror.db"], { cwd: this.folder, stdio: ["pipe", "ignore", "inherit"] });
    holder.stdin.write(`.timeout ${patienceMs}\nBEGIN IMMEDIATE;\n`);
    this.processes.set("lock", { child: holder, killSignal: "SIGKILL" });
  }

  pidOf = (name: string) => this.processes.get(name)?.child.pid;

  async kill(name: string): Promise<void> {
    const { child, killSignal } = this.processes.get(name) ?? {};
    this.processes.delete(name);
    if (child?.kill(killSignal)) await once(child, "exit");
  }

  async remove(): Promise<void> {
    for (const name of [...this.processes.keys()].reverse()) await this.kill(name);
    for (const folder of this.folders) rmSync(folder, { recursive: true });
  }

  private text = (file: string) => (existsSync(this.path(file)) ? readFileSync(this.path(file), "utf8") : "");

  write(file: string, text: string): void {
    mkdirSync(dirname(this.path(file)), { recursive: true });
    writeFileSync(this.path(file), text);
  }

  launch(name: string, program: string, words: string, { killSignal = "SIGKILL", ...options }: SpawnOptions = {}): void {
    this.processes.set(name, { child: spawn(program, words.split(" "), { cwd: this.folder, stdio: ["ignore", "ignore", "inherit"], ...options }), killSignal });
  }

  private edit(file: string, old: string, replacement: string): void {
    this.write(file, this.text(file).replace(old, replacement));
  }
}
