// Visits in Chinese, which cause every diagnosis and look for English on every page.
import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import causes from "../../src/wording/texts/causes.json";
import { eventually } from "./deployment";
import { startTroubles, type Cause } from "./troubles";
import { englishIn, password, visitConsole, type Steps, type Visit } from "./visit";

/** SQL, what databases say themselves, and what this visit types. */
const othersWords = [
  /end-of-file on communication channel/g,
  /database is locked|unable to open database file/g,
  /connection to server at .*?\(SQLSTATE 08006\)/gs,
  /(INSERT INTO|UPDATE|DELETE FROM|COPY) ".*/g,
  /执行计划：.*?处理建议/gs,
  /it is paused/g,
];
const met = new Set<string>();
const tabs = ["实时", "表", "模式对象", "事务与 DDL", "比对", "快照", "查找与撤销", "恢复", "容灾切换", "设置"];

async function englishOn(part: Locator): Promise<string[]> {
  const text = await part.evaluate((element) => {
    const copy = element.cloneNode(true) as Element;
    copy.querySelectorAll("kbd, code").forEach((command) => command.remove());
    copy.querySelectorAll("*").forEach((child) => child.append("\n"));
    return copy.textContent ?? "";
  });
  return englishIn(othersWords.reduce((rest, error) => rest.replaceAll(error, ""), text));
}

const assertChinese = async (part: Locator) => assert.deepEqual(await englishOn(part), []);

async function meet(visit: Visit, cause: Cause, meanwhile?: () => void): Promise<void> {
  const title = visit.region("诊断").locator("strong").getByText(causes[cause], { exact: true }).first();
  await eventually(() => {
    meanwhile?.();
    return title.isVisible();
  }).catch(() => assert.fail(`the diagnosis never showed "${cause}"`));
  await assertChinese(visit.region("诊断"));
  met.add(cause);
}

const signIn = (visit: Visit, secret = password) => visit.submit({ 名称: "mei", 密码: secret }, visit.page.locator("form.sign-in"));
const api = (visit: Visit, words: string) => visit.deployment.run(`api ${words} --config server.toml`);
const goTo = (visit: Visit, place: string) => visit.page.goto(`${visit.deployment.url}#/${place}`);

/** Shows each page once it has loaded. */
async function tour(visit: Visit, look: (name: string) => Promise<void>): Promise<void> {
  const places = ["", "activity", "activity?tab=jobs", "activity?tab=audit", "servers", "access"];
  places.push(...["", "tables", "schema", "transactions", "verify", "snapshots", "history", "restore", "failover", "settings"].map((tab) => `mirror?name=bank&tab=${tab}`));
  for (const place of places) {
    await goTo(visit, place);
    await visit.page.evaluate(() => new Promise(requestAnimationFrame));
    await eventually(() => visit.page.evaluate(() => document.querySelector("main .card") !== null && !document.querySelector("main .spinner")));
    await look(place || "overview");
  }
}

const steps: Steps = {
  async "errors are in Chinese before anyone is signed in"(visit) {
    await signIn(visit, "a wrong guess");
    await visit.sees("用户名或密码错误");
    await visit.sees("控制台无法执行该命令");
    await signIn(visit);
    await visit.openMirror("bank");
    for (const name of tabs) await visit.page.getByRole("link", { name, exact: true }).waitFor();
    await meet(visit, "Disk filling");
    await meet(visit, "Setting unused");
  },

  async "a remedy names the button, and leads to its tab"(visit) {
    api(visit, "pause");
    await meet(visit, "Paused");
    await visit.sees("请点击“继续”", visit.region("诊断"));
    await visit.press("继续");
    api(visit, 'configure_mirror settings:={"delay":"1h"}');
    await meet(visit, "Delayed");
    await visit.region("诊断").getByRole("link", { name: "“设置”" }).click();
    await visit.press("编辑", visit.setting("延迟应用"));
    await visit.submit({ 延迟应用: "it is paused" });
    await visit.sees("“it is paused”不是有效的时长", visit.dialog());
    await visit.submit({ 延迟应用: "0" });
    await visit.sees("镜像 bank：设置已生效");
  },

  async "an edit of the filter shows what would join and leave, and changes nothing until it is saved"(visit) {
    const edit = async (setting: string, patterns: string) => {
      await visit.press("编辑", visit.setting(setting));
      await visit.submit({ [setting]: patterns });
    };
    await edit("排除", "BANK.EVENTS\nBANK.TRANSFERS.BOOKED");
    await visit.sees(/^将移出 1 张表BANK.EVENTS$/, visit.dialog());
    await visit.sees(/^将移出 1 列BANK.TRANSFERS.BOOKED$/, visit.dialog());
    await visit.picture("filter preview");
    assert.doesNotMatch(api(visit, "settings"), /EVENTS/);
    await visit.press("上一步");
    await visit.submit({ 排除: "BANK.TRANSFERS.BOKED" });
    await visit.sees("此过滤规则会导致捕获停止", visit.dialog());
    await assertChinese(visit.dialog());
    await visit.press("取消");
    await edit("包含", "BANK.ACCOUNTS\nBANK.TRANSFERS\nBANK.NOPE");
    await visit.sees("匹配规则“BANK.NOPE”", visit.dialog());
    await visit.submit({});
    await meet(visit, "Filter unmatched");
    await edit("包含", "BANK.*");
    await visit.sees(/^将加入 \d+ 张表.*BANK.EVENTS/s, visit.dialog());
    await visit.press("取消");
  },

  async "a lock, a difference and a conflict on the target"(visit) {
    visit.deployment.lockTarget();
    await meet(visit, "Lock");
    await visit.deployment.kill("lock");
    api(visit, "snapshot.take");
    visit.deployment.sql("mirror.db", `UPDATE "BANK.TRANSFERS" SET AMOUNT = '-1' WHERE ID = (SELECT min(ID) FROM "BANK.TRANSFERS")`);
    api(visit, "verify.start");
    await meet(visit, "Verify failed");
    visit.deployment.sql("mirror.db", `INSERT INTO "BANK.TRANSFERS" (ID, BOOKED) SELECT last + value, '已暂停' FROM (SELECT max(ID + 0) last FROM "BANK.TRANSFERS"), generate_series(1, 20)`);
    await meet(visit, "Apply stopped");
    await visit.sees("点击“跳过该事务”", visit.region("诊断"));
    await visit.picture("stopped");
    api(visit, 'configure_mirror settings:={"on_conflict":"overwrite"}');
    await meet(visit, "Table diverged");
    api(visit, 'configure_mirror settings:={"on_conflict":"skip"}');
    visit.deployment.sql("mirror.db", `DELETE FROM "BANK.ACCOUNTS"`);
    await eventually(() => api(visit, "conflicts").includes("no row of this identity"));
    await goTo(visit, "mirror?name=bank&tab=tables");
    const conflicts = visit.region("冲突与跳过的变更");
    await visit.sees("目标库中找不到该行", conflicts);
    await visit.sees(/键 ID=\d+/, conflicts);
    await assertChinese(conflicts);
  },

  async "no page has an English sentence"(visit) {
    const found: string[] = [];
    await tour(visit, async () => void found.push(...(await englishOn(visit.page.locator("main")))));
    assert.deepEqual(found, []);
  },

  async "pictures of every page, if they are wanted"(visit) {
    const look = () => visit.page.evaluate(() => `${document.documentElement.lang} ${document.documentElement.dataset.theme}`);
    for (const next of process.env.SCREENSHOTS ? ["深色主题", "English", "Light theme", "中文"] : []) {
      await tour(visit, async (name) => visit.picture(`${await look()} ${name}`));
      await visit.press(next);
    }
  },

  async "50 mirrors and 10,000 tables are shown a page at a time"(visit) {
    const real = visit.deployment.status();
    const [bank] = real.mirrors;
    const [table] = bank?.tables ?? [];
    assert.ok(bank && table);
    const tables = Array.from({ length: 10_000 }, (_item, index) => ({ ...table, name: `T${index}`, target_name: "", state: index === 9000 ? "diverged" : "in_step", reason: "" }));
    const body = JSON.stringify({ ...real, mirrors: Array.from({ length: 50 }, (_item, index) => ({ ...bank, name: index ? `m${index}` : "bank", tables: index ? tables.slice(0, 200) : tables })) });
    let polls = 0;
    await visit.page.route("**/api/v1/status", (route) => route.fulfill({ body, contentType: "application/json" }).then(() => ++polls));
    const profiler = await visit.page.context().newCDPSession(visit.page);
    await profiler.send("Performance.enable", { timeDomain: "threadTicks" });
    const busyMs = async () => 1000 * Number((await profiler.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")?.value);
    const measured = async (name: string, work: () => Promise<void>) => {
      const [msBefore, pollsBefore] = [await busyMs(), polls];
      await work();
      console.log(`${name}: ${Math.round((await busyMs()) - msBefore)} ms of the page's thread, for ${polls - pollsBefore} answers of ${body.length} bytes`);
    };
    await measured("overview", async () => {
      await goTo(visit, "");
      await visit.sees("第 1–12 项，共 50 项");
    });
    assert.equal(await visit.page.locator(".card.mirror").count(), 12);
    await visit.picture("many mirrors");
    const changes = visit.region("服务器启动以来的变更");
    const rows = changes.locator("tbody tr");
    await measured("tables", async () => {
      await goTo(visit, "mirror?name=bank&tab=tables");
      await visit.sees("BANK.T9000", rows.first());
    });
    assert.equal(await rows.count(), 50);
    await measured("last page", async () => {
      await visit.press("末页", changes);
      await visit.sees("BANK.T9999", rows.last());
    });
    await measured("search", async () => {
      await visit.page.getByRole("searchbox").fill("t777");
      await visit.sees(/^BANK.T777$/, rows.first());
    });
    assert.equal(await rows.count(), 11);
    await visit.page.unrouteAll({ behavior: "wait" });
  },

  async "a lost agent, a promotion and a lost server"(visit) {
    await goTo(visit, "mirror?name=bank&tab=failover");
    await visit.deployment.kill("agent");
    await meet(visit, "Link down");
    api(visit, "promote force=true");
    await meet(visit, "Promoted");
    await visit.deployment.kill("server");
    await visit.sees("服务器没有响应");
    await assertChinese(visit.page.locator("main"));
  },
};

const settings = `
[[mirror.table]]
match = "BANK.NO_SUCH_TABLE"
on_conflict = "skip"
[alerts]
least_free_disk = "100000TB"
`;

const unconfirmedSteps: Steps = {
  async "the agent says why it sends nothing, and the settings show the error"(visit) {
    await signIn(visit);
    await visit.openMirror("bank");
    await meet(visit, "Filter unconfirmed");
    await visit.follow("设置");
    await visit.sees("withheld.json");
    await assertChinese(visit.page.locator("main"));
  },
};

let troubles: Awaited<ReturnType<typeof startTroubles>> = [];

const troubleSteps: Steps = {
  async "each mirror in trouble shows its diagnosis"(visit) {
    await signIn(visit);
    await visit.region("代理").waitFor();
    for (const { name, causes: expected, meanwhile } of troubles) {
      await goTo(visit, `mirror?name=${name}`);
      await visit.page.getByRole("heading", { name, exact: true }).waitFor();
      for (const cause of expected) await meet(visit, cause, meanwhile);
      await visit.picture(`trouble ${name}`);
    }
  },

  async "a mirror into Kafka has no tab that needs tables"(visit) {
    await goTo(visit, "mirror?name=topics");
    await visit.page.getByRole("heading", { name: "topics", exact: true }).waitFor();
    assert.deepEqual(await visit.page.locator("nav.tabs a").allInnerTexts(), tabs.filter((tab) => !["模式对象", "比对", "容灾切换"].includes(tab)));
  },

  async "the alarms that a diagnosis tells under another name stand beside their agents, and then every cause has been met"(visit) {
    await goTo(visit, "");
    for (const [agent, cause] of [["gap", "Log missing"], ["full-disk", "Disk failed"], ["quota", "Journal full"]] as const) {
      await visit.sees(causes[cause], visit.region("代理").getByRole("row", { name: agent }));
      met.add(cause);
    }
    await assertChinese(visit.region("代理"));
    // A backlog without a cause cannot be made to last, so flows.ts shows it from a made-up status.
    assert.deepEqual(Object.keys(causes).filter((cause) => cause !== "Backlog" && !met.has(cause)), []);
  },
};

await visitConsole("the console in Chinese", "zh-CN", steps, (deployment) => deployment.start(settings));
await visitConsole("a server that cannot confirm a filter, in Chinese", "zh-CN", unconfirmedSteps, (deployment) => {
  deployment.write("server-state/console/withheld.json", "damaged");
  return deployment.start();
});
await visitConsole("a server full of troubles, in Chinese", "zh-CN", troubleSteps, async (deployment) => void (troubles = await startTroubles(deployment)));
