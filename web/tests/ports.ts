// Ports that no other test is given, from the blocks of tests/support/free_port.cpp.
import { once } from "node:events";
import { createServer, type ListenOptions, type Server } from "node:net";

const firstPort = 10_100;
const portsABlock = 50;
const blocks = 450;
let next = 0;

async function listen(place: ListenOptions): Promise<Server | undefined> {
  const server = createServer().listen(place).unref();
  return once(server, "listening").then(
    () => server,
    () => undefined,
  );
}

async function holdABlock(): Promise<number> {
  for (let block = 0; block < blocks; ++block) {
    const port = firstPort + ((process.pid + block) % blocks) * portsABlock;
    if (await listen({ path: `\0redomirror-test-ports-${port}`.padEnd(108, "\0") })) return port;
  }
  throw new Error("no port is free");
}

export async function freePort(): Promise<number> {
  for (;;) {
    if (next % portsABlock === 0) next = await holdABlock();
    const port = next++;
    const probe = await listen({ host: "127.0.0.1", port });
    if (!probe) continue;
    await once(probe.ref().close(), "close");
    return port;
  }
}
