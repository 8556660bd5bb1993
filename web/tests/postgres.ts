// A PostgreSQL of the test's own, on loopback.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, readdirSync } from "node:fs";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { join } from "node:path";
import { eventually, type Deployment } from "./deployment";
import { freePort } from "./ports";

const nobody = 65534;
const isRoot = process.getuid?.() === 0;

/** Debian keeps the server's programs off the PATH. */
function program(name: string): string {
  const releases = "/usr/lib/postgresql";
  return join(process.env.REDOMIRROR_POSTGRES_BIN ?? join(releases, String(Math.max(...readdirSync(releases).map(Number))), "bin"), name);
}

export class Postgres {
  port = 0;

  async start(deployment: Deployment): Promise<void> {
    const data = deployment.scratchFolder();
    // It refuses to run as root.
    const user = isRoot ? { uid: nobody, gid: nobody } : {};
    if (isRoot) chownSync(data, nobody, nobody);
    execFileSync(program("initdb"), "-D . -U postgres -A trust -E UTF8 --locale=C --no-sync".split(" "), { ...user, cwd: data });
    this.port = await freePort();
    const settings = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c shared_buffers=16MB -c log_min_messages=panic";
    deployment.launch("postgres", program("postgres"), `-D . -p ${this.port} ${settings}`, { ...user, cwd: data, killSignal: "SIGQUIT" });
    await eventually(() => Promise.resolve().then(() => this.sql("postgres", "SELECT 1") === "1").catch(() => false));
  }

  url = (database: string, port = this.port) => `postgresql://postgres@127.0.0.1:${port}/${database}`;

  sql(database: string, statement: string): string {
    return execFileSync(program("psql"), ["-XAtq", this.url(database), "-c", statement], { encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Runs `body` after each DDL that is like `pattern`, as a part of it. */
  afterDdl(database: string, pattern: string, body: string): void {
    this.sql(
      database,
      `CREATE FUNCTION meddle() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
         IF current_query() ILIKE '${pattern}' AND current_query() ILIKE tg_tag || '%' THEN ${body}; END IF; END $$;
       CREATE EVENT TRIGGER meddle ON ddl_command_end EXECUTE FUNCTION meddle(); ALTER EVENT TRIGGER meddle ENABLE ALWAYS`,
    );
  }
}

/** The network to a server, which can lose all that is sent, or reset every connection. */
export class Line {
  private state: "whole" | "silent" | "cut" = "whole";
  private readonly sockets: Socket[] = [];

  /** Gives the port that leads to `port`. */
  async open(port: number): Promise<number> {
    const listener = createServer((near) => {
      if (this.state === "cut") return void near.destroy();
      const far = connect(port, "127.0.0.1");
      for (const [from, to] of [[near, far], [far, near]] as const) {
        this.sockets.push(from.unref());
        from.on("data", (data) => this.state === "whole" && to.write(data));
        from.on("error", () => undefined).on("close", () => to.destroy());
      }
    }).listen(0, "127.0.0.1");
    await once(listener.unref(), "listening");
    return (listener.address() as AddressInfo).port;
  }

  become(state: "silent" | "cut"): void {
    this.state = state;
    if (state === "cut") this.sockets.forEach((socket) => socket.destroy());
  }
}
