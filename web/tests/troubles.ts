// One server with many mirrors, each of which is in a trouble that lasts.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, rmSync, truncateSync } from "node:fs";
import type causes from "../../src/wording/texts/causes.json";
import type { MirrorStatus } from "../src/operations";
import { eventually, type Deployment } from "./deployment";
import { Line, Postgres } from "./postgres";

export type Cause = keyof typeof causes;

interface Trouble {
  /** The name of its mirror, and of its agent if it has one. */
  name: string;
  causes: Cause[];
  /** Keys of the agent's file, from its [source] on, and of its [link]. */
  agent?: string;
  link?: string;
  /** Keys of the mirror. Its target is SQLite unless it has another. */
  mirror?: string;
  target?: string;
  /** What is done once all have started. */
  then?: () => unknown;
  /** What is done again and again while its causes are awaited. */
  meanwhile?: () => void;
}

const archives = (source: string, folder = `${source}/archive`) => `dictionary = '${source}/dictionary.json'\narchive_dirs = ['${folder}']\n`;
const live = (source: string) => `${archives(source)}online_logs = ['${source}/online']\n`;
const only = (table: string) => `[filter]\ninclude = ['${table}']\n`;
const impatient = "missing_log_alarm = '100ms'\n";
const forEver = "pg_sleep(3600)";

class Troubles {
  private readonly postgres = new Postgres();

  constructor(private readonly site: Deployment) {}

  async start(): Promise<Trouble[]> {
    const { site } = this;
    site.launch("quiet", "redomirror-sim", "live quiet --unmirrored-percent 100 --rate 5 --statements 1 --readable");
    site.launch("busy", "redomirror-sim", "live busy --rate 400 --no-expected");
    for (const words of ["old --mb 12 --log-mb 1", "many --workload bulk --statements 1 --mb 8", "large --workload bulk --statements 1500 --connections 1 --transactions 1"])
      execFileSync("redomirror-sim", `generate ${words} --no-expected`.split(" "), { cwd: site.path() });
    await Promise.all([this.postgres.start(site), site.awaitSource("busy"), site.awaitSource("quiet")]);
    const withLogin = `${live("quiet")}url = '${await site.sourceUrl("quiet")}'\n${only("BENCH.*")}`;
    const troubles = [...this.ofLogs(withLogin), ...this.ofAgents(), ...this.ofServer(withLogin), ...(await this.ofTargets())];
    const mirrors = troubles.map(({ name, target, mirror }) => `[[mirror]]\nname = '${name}'\nsecret_file = 'secret'\ntarget = '${target ?? `sqlite:${name}.db`}'\n${mirror ?? ""}\n`);
    await site.start(`\n${mirrors.join("")}[alerts]\nlong_transaction = '1s'\n`);
    for (const { name, agent, link } of troubles) if (agent) site.startAgent(name, agent, link);
    await eventually(() => {
      const { agents } = site.status();
      return troubles.every(({ name, agent }) => !agent || agents.some((feed) => feed.name === name && feed.reported));
    });
    for (const { then } of troubles) await then?.();
    return troubles;
  }

  /** A copy of the old source's archives, in which `spoil` gets the third. */
  private spoilt(folder: string, spoil: (log: string) => void): string {
    cpSync(this.site.path("old/archive"), this.site.path(folder), { recursive: true });
    spoil(this.site.path(`${folder}/${readdirSync(this.site.path(folder)).find((name) => name.startsWith("1_3_"))}`));
    return archives("old", folder);
  }

  private async inStep(name: string): Promise<void> {
    const isIt = ({ name: other, tables, transactions }: MirrorStatus) => other === name && transactions.total > 0 && tables.every(({ state }) => state === "in_step");
    await eventually(() => this.site.status().mirrors.some(isIt));
  }

  private ofLogs(withLogin: string): Trouble[] {
    const { site } = this;
    const cutOff = this.spoilt("cut-off", (log) => truncateSync(log, 100 * 512));
    mkdirSync(site.path("empty"));
    site.sql("quiet/source.db", `UPDATE V$THREAD SET "LAST_REDO_SEQUENCE#" = 1000, LAST_REDO_BLOCK = 1`);
    // The server gives up the link after some seconds of silence, and the agent must then be heard again.
    const hang = () => site.signal("hanging", site.status().agents.some(({ name, link }) => name === "hanging" && link.connected) ? "SIGSTOP" : "SIGCONT");
    return [
      { name: "idle", causes: ["Idle"], agent: live("quiet") + only("BENCH.*") },
      { name: "archived", causes: ["Awaiting archive", "Lag"], agent: archives("old") },
      { name: "gap", causes: ["Archive missing", "Long transaction"], agent: this.spoilt("gap", rmSync) + impatient },
      { name: "unreadable", causes: ["Log unreadable"], agent: cutOff + impatient },
      { name: "behind", causes: ["Capture behind"], agent: `${cutOff}missing_log_alarm = '1h'` },
      { name: "unknown", causes: ["Lag unknown"], agent: archives("old", "empty") },
      { name: "stale", causes: ["Log stale"], agent: withLogin },
      { name: "hanging", causes: ["Agent silent"], agent: live("quiet") + only("BENCH.*"), meanwhile: hang },
    ];
  }

  private ofAgents(): Trouble[] {
    const { site } = this;
    const configure = (agent: string, settings: object) => site.run(`api configure_agent agent=${agent} settings:=${JSON.stringify(settings)} --config server.toml`);
    const widen = async () => {
      await this.inStep("widened");
      configure("widened", { include: ["BANK.*"] });
    };
    return [
      { name: "misspelt", causes: ["Capture stopped"], agent: live("oracle"), then: () => configure("misspelt", { exclude: ["BANK.TRANSFERS.BOKED"] }) },
      { name: "schema", causes: ["Schema missing"], agent: `${archives("old", "empty")}[filter]\ninclude = ['BENCH.*', 'HR.*']` },
      { name: "narrow", causes: ["Link saturated"], agent: live("busy"), link: "bandwidth_limit = '16KB'" },
      { name: "full-disk", causes: ["Disk filling"], agent: live("oracle"), then: () => execFileSync("prlimit", ["--fsize=0:unlimited", `--pid=${site.pidOf("full-disk")}`]) },
      { name: "widened", causes: ["Table out of step"], agent: live("oracle") + only("BANK.ACCOUNTS"), mirror: "on_table_fault = 'continue'", then: widen },
    ];
  }

  private ofServer(withLogin: string): Trouble[] {
    const { site } = this;
    site.write("server-state/agents/damaged", "not a folder");
    const schedule = "every = '1s'\noverdue_after = '1s'\n";
    const neverDone = `[mirror.verify]\n${schedule}[mirror.drill]\ntarget = 'sqlite:absent/drill.db'\nevery = '24h'\n[[plan]]\nname = 'often'\nagent = 'no-login'\n${schedule}`;
    const reload = async () => {
      await eventually(() => site.status().mirrors.some(({ name, tables }) => name === "reloading" && tables[0]?.state === "in_step"));
      site.sql("quiet/source.db", `INSERT INTO _faults VALUES ('%BENCH%AS OF%', 'ORA-03113: end-of-file on communication channel')`);
      site.run("reload --table BENCH.* --mirror reloading --config server.toml");
    };
    return [
      { name: "damaged", causes: ["Journal damaged"] },
      { name: "quota", causes: ["Disk filling"], agent: archives("old"), mirror: "journal_quota = '1MB'\ndelay = '1h'" },
      { name: "forgetful", causes: ["Restore window closed"], agent: archives("old"), mirror: "journal_quota = '1MB'\nkeep_journal = '0'" },
      { name: "no-login", causes: ["Snapshot failed", "Snapshot overdue", "Verify overdue", "Drill failed"], agent: live("quiet") + only("BENCH.*"), mirror: neverDone },
      { name: "reloading", causes: ["Loading"], agent: withLogin, then: reload },
      { name: "unasked", causes: ["Target not reached"], then: () => site.run("pause --mirror unasked --config server.toml") },
    ];
  }

  private async ofTargets(): Promise<Trouble[]> {
    const { site, postgres } = this;
    const database = (name: string, port?: number) => {
      postgres.sql("postgres", `CREATE DATABASE ${name}`);
      return { name, target: postgres.url(name, port) };
    };
    /** Each row that is written to `table` waits for `wait`, unless it meets `unless`. */
    const slow = (name: string, table: string, wait: string, unless = "false") => {
      const made = database(name);
      const check = `ALTER TABLE ${table} ADD CHECK (CASE WHEN ${unless} THEN true ELSE ${wait} IS NOT NULL END)`;
      postgres.afterDdl(name, `CREATE TABLE "${table.replace(".", '"."')}"%`, check);
      return made;
    };
    const [silent, cut] = [new Line(), new Line()];
    const [events, transfers] = [live("oracle") + only("BANK.EVENTS"), live("oracle") + only("BANK.TRANSFERS")];
    const indexed = database("indexed");
    postgres.afterDdl("indexed", "CREATE %INDEX%events%", `PERFORM ${forEver}`);
    const silence = async () => {
      await this.inStep("silent");
      silent.become("silent");
    };
    const promote = async () => {
      await this.inStep("promoting");
      postgres.afterDdl("promoting", "ALTER TABLE%events%", `PERFORM ${forEver}`);
      site.launch("promote", "redomirror", "promote --force --mirror promoting --config server.toml");
    };
    cut.become("cut");
    return [
      { ...slow("slow", "bank.transfers", forEver), causes: ["Slow target"], agent: transfers },
      { ...slow("scanned", "bank.events", forEver, "current_query() NOT LIKE 'UPDATE%'"), causes: ["Scan"], agent: events, mirror: "automatic_indexes = false" },
      // It waits at its last row: a connection on which nothing more can be sent would time out.
      { ...slow("large", "bench.readings", forEver, "id < 150000"), causes: ["Bulk transaction"], agent: archives("large"), mirror: "transaction_memory = '1MB'" },
      { ...slow("many", "bench.readings", "pg_sleep(0.005)"), causes: ["More connections"], agent: archives("many"), mirror: "group_rows = 300" },
      { ...indexed, causes: ["Building index"], agent: events },
      { name: "down", target: postgres.url("postgres", await cut.open(postgres.port)), causes: ["Target down"], agent: transfers },
      { name: "topics", target: `kafka://127.0.0.1:${await cut.open(postgres.port)}/bank`, causes: [], agent: transfers },
      { ...database("promoting"), causes: ["Promotion unfinished"], agent: events, then: promote },
      { ...database("silent", await silent.open(postgres.port)), causes: ["Target silent"], agent: transfers, then: silence },
    ];
  }
}

export const startTroubles = (site: Deployment): Promise<Trouble[]> => new Troubles(site).start();
