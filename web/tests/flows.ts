// One visit to the console: each step goes on from where the last one ended.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import type { Locator } from "playwright-core";
import type { Finding, MirrorStatus, ServerReport, TableStatus } from "../src/operations";
import { eventually } from "./deployment";
import { englishIn, password, visitConsole, type Steps } from "./visit";

const markup = "<img src=x id=injected>";

/** What the server found no kind for, in all its answers of this visit. What the visit types stays as it is. */
const unworded = new Set<string>();

function noteUnworded(part: unknown, isWording = false): void {
  if (typeof part === "string" && isWording) englishIn(part.replaceAll(markup, "")).forEach((line) => unworded.add(line));
  if (typeof part !== "object" || part === null) return;
  for (const [key, value] of Object.entries(part)) {
    if (key !== "kind") noteUnworded(value, isWording || key === "wordings");
  }
}

const steps: Steps = {
  async "a wrong password is refused, and the right one shows the mirror"(visit) {
    visit.page.on("response", (response) => void response.json().then(noteUnworded, () => undefined));
    await visit.signIn("mei", "a wrong guess");
    await visit.sees("the name or the password is wrong");
    await visit.signIn("mei", password);
    await visit.sees("Agents connected: 1 / 1");
  },

  async "a mirror's page draws its pipeline and history, and counts its rows"(visit) {
    await visit.openMirror("bank");
    await visit.sees("Tables in step", visit.region("Pipeline"));
    await visit.sees("Archived logs: Read as files", visit.region("Redo logs"));
    await visit.page.getByRole("img", { name: "Lag" }).locator("canvas").waitFor();
    await visit.follow("Tables");
    const inserts = visit.region("Changes since the server started").getByRole("row", { name: "BANK.TRANSFERS" }).getByRole("cell").nth(2);
    await eventually(async () => (await inserts.innerText()) !== "0");
  },

  async "only whole tables count as in step, other names are shown, and a silent target is called so"(visit) {
    const table = (name: string, state: string, more = {}): TableStatus => ({
      owner: "BANK", name, state, reason: "", inserts: 0, updates: 0, deletes: 0, conflicts: 0, target_name: `"bank"."${name.toLowerCase()}"`, renamed_columns: [], rules: [], ...more,
    });
    const whole = table("orders", "in_step", { target_name: '"bank"."orders_2"', renamed_columns: [{ column: "XMIN", target_name: "xmin_2" }] });
    const tables = [table("OLD", "left_behind"), whole];
    const real = visit.deployment.status();
    // The diagnosis stays clear, so that the pages have to judge by the tables and the alarms.
    const diagnosis = { findings: [], statements: [], at_risk_ms: 0, catch_up_ms: 0, lag: { total_ms: 0, capture_ms: 0, transfer_ms: 0, queue_ms: 0, apply_ms: 0 } };
    const set_aside = [{ table: '"bank"."orders_2"', kind: "view", name: "public.dear", reason: "no such column", saved_in: "redomirror.set_aside" }];
    let shown: Partial<MirrorStatus> = { tables, set_aside };
    const report = (): ServerReport => ({ ...real, mirrors: real.mirrors.map((mirror) => ({ ...mirror, state: "idle", diagnosis, ...shown })) });
    await visit.page.route("**/api/v1/status*", (route) => route.fulfill({ json: report() }));
    await visit.sees("Left behind", visit.page.getByRole("row", { name: "BANK.OLD" }));
    await visit.sees("Column XMIN is xmin_2 on the target");
    assert.deepEqual(await visit.page.getByText("On the target: ").allInnerTexts(), ['On the target: "bank"."orders_2"']);
    await visit.sees("view public.dear", visit.region("Set aside on the target"));
    await visit.picture("names");
    await visit.follow("Live");
    await visit.sees("Tables in step: 1 / 1");
    await visit.follow("Overview");
    const figure = (label: string) => visit.page.locator(".figure", { hasText: label });
    for (const state of ["unknown", "loading", "diverged", "out_of_step"]) {
      shown = { tables };
      await visit.sees(/^1 \/ 1$/, figure("Healthy mirrors"));
      shown = { tables: [...tables, table("STOCK", state)] };
      await visit.sees(/^0 \/ 1$/, figure("Healthy mirrors"));
      await visit.sees("Unknown", figure("Greatest lag"));
      assert.equal(await visit.page.getByText("Keeping up").count(), 0);
    }
    await visit.openMirror("bank");
    await visit.sees("Tables in step: 1 / 2");
    shown = { tables, alarms: [{ kind: "target_silent", where: "", problem: "", remedy: "", since_ms: 0 }] };
    await visit.sees("Target silent", visit.region("Pipeline"));
    assert.equal(await visit.page.getByText("Keeping up").count(), 0);
    await visit.press("中文");
    await visit.sees("目标库无响应");
    await visit.picture("silent");
    const causes = { backlog: "变更积压", filter_unmatched: "过滤规则未匹配到表", restore_window_closed: "可恢复时间窗口已关闭", snapshot_overdue: "快照逾期未完成", verify_overdue: "比对逾期未完成", lock: "锁等待" };
    for (const [cause, title] of Object.entries(causes)) {
      const finding = { cause, severity: cause === "lock" ? "warning" : "critical", summary: "", evidence: [], remedy: "", table: "" };
      shown = { tables, diagnosis: { ...diagnosis, findings: [finding] } };
      await visit.sees(title, visit.region("诊断"));
      await visit.sees("需要关注");
      assert.equal(await visit.page.getByText("同步正常").count(), 0);
    }
    await visit.sees("锁等待", visit.region("数据管道"));
    await visit.press("English");
    const overdue = { cause: "snapshot_overdue", severity: "critical", summary: "", evidence: [], remedy: "", table: "", wordings: { summary: { kind: "since {}", values: ["2026-03-07T20:00:00-05:00"] } } };
    const replacements = [{ scn: 77, sql: "DROP TABLE misspelt", pending: true }];
    await visit.page.route("**/api/v1/ddl.replacements", (route) => route.fulfill({ json: { replacements } }));
    shown = { tables, state: "stopped", diagnosis: { ...diagnosis, findings: [overdue] } };
    await visit.sees("since 2026-03-08 09:00:00+08:00");
    await visit.sees("Asia/Shanghai, UTC+08:00");
    await visit.sees("DROP TABLE misspelt", visit.region("Skipped and replaced DDL"));
    await visit.picture("replacement");
    await visit.press("Withdraw");
    await visit.submit({});
    await visit.sees("it has no order for a DDL at SCN 77", visit.dialog());
    await visit.press("Cancel");
    await visit.page.unrouteAll({ behavior: "wait" });
    await visit.page.getByText("Target silent").waitFor({ state: "detached" });
  },

  async "a click reaches what it was aimed at, though the diagnosis changes meanwhile"(visit) {
    const real = visit.deployment.status();
    const finding = (cause: string, tab: string): Finding => ({ cause, severity: "warning", summary: "", evidence: [], remedy: `look under “${tab}”`, table: "" });
    let findings = [finding("apply_stopped", "Tables")];
    await visit.page.route("**/api/v1/status", (route) => route.fulfill({ json: { ...real, mirrors: real.mirrors.map((mirror) => ({ ...mirror, diagnosis: { ...mirror.diagnosis, findings } })) } }));
    const link = await visit.region("Diagnosis").getByRole("link", { name: "“Tables”" }).elementHandle();
    findings = [finding("table_diverged", "Verify")];
    await visit.sees("look under “Verify”");
    assert.equal(await link?.innerText(), "“Tables”");

    const tab = visit.page.getByRole("link", { name: "Tables", exact: true });
    await tab.hover();
    await visit.page.mouse.down();
    findings = [finding("lock", "Live"), ...findings];
    // The page asks again only when it has taken the last answer.
    for (let poll = 0; poll < 2; ++poll) await visit.page.waitForRequest("**/api/v1/status");
    await visit.page.mouse.up();
    await visit.region("Costliest statements").waitFor();
    await visit.sees("look under “Live”");
    await visit.page.unrouteAll({ behavior: "wait" });
    await visit.follow("Live");
    await visit.page.getByText("look under").first().waitFor({ state: "detached" });
  },

  async "pause asks first, works by keyboard, and shows in the diagnosis"(visit) {
    await visit.page.getByRole("button", { name: "Pause" }).press("Enter");
    await visit.sees("stops between two transactions", visit.dialog());
    await visit.page.keyboard.press("Escape");
    await visit.dialog().waitFor({ state: "detached" });
    assert.doesNotMatch(visit.deployment.run("api jobs --config server.toml"), /"pause"/);
    await visit.page.keyboard.press("Enter");
    await visit.dialog().waitFor();
    for (const key of ["Tab", "Enter"]) await visit.page.keyboard.press(key);
    await visit.sees("Paused", visit.region("Diagnosis"));
    await visit.press("Resume");
    await visit.page.getByRole("button", { name: "Pause" }).waitFor();
  },

  async "a setting shows its origin, reaches the agent, and an error stays text"(visit) {
    await visit.follow("Settings");
    await visit.press("Edit", visit.setting("Channels"));
    await visit.submit({ Channels: "2" });
    await visit.sees("The file says: 4", visit.setting("Channels"));
    await eventually(() => /"channels": 2/.test(visit.deployment.run("status --json --config agent.toml")));
    await visit.press("Edit", visit.setting("Bandwidth timetable"));
    await visit.press("Add a period");
    await visit.submit({ Limit: "50MB" });
    await visit.sees(/Fri\s+08:00–18:00\s+50MB/, visit.setting("Bandwidth timetable"));
    await visit.press("Edit", visit.setting("Delay"));
    await visit.submit({ Delay: markup });
    await visit.sees(`'${markup}' is not a duration`);
    assert.equal(await visit.page.locator("#injected").count(), 0);
    await visit.press("Cancel");
  },

  async "a snapshot is taken and checked, pruning shows what it would do, and a plan is saved"(visit) {
    await visit.follow("Snapshots");
    await visit.sees("No snapshot has been taken.");
    await visit.press("Take a snapshot");
    await visit.submit({ Tables: "BANK.ACCOUNTS" });
    await visit.sees("Complete", visit.region("Snapshots"));
    await visit.press("Check");
    await visit.sees(": whole");
    await visit.press("Load");
    await visit.submit({ Target: "sqlite:copy.db" });
    await visit.sees(/loaded \d+ rows/);
    await visit.press("Prune");
    await visit.sees("retention removes no snapshot", visit.dialog());
    await visit.press("Cancel");
    await visit.press("Add a plan");
    await visit.submit({ Name: "nightly", "Daily window": "overnight", Tables: "BANK.ACOUNTS" });
    await visit.sees(/^Daily window: 'overnight' is not two times of day/, visit.dialog());
    await visit.submit({ "Daily window": "22:00-04:00" });
    await visit.sees("no mirrored table matches BANK.ACOUNTS", visit.dialog());
    await visit.press("Back");
    await visit.submit({ From: "2999-01-01", "Snapshots to keep": "7", Tables: "BANK.ACCOUNTS" });
    await visit.sees("deletes none of the snapshots", visit.dialog());
    await visit.submit({});
    await visit.page.getByRole("row", { name: /nightly.*From the console.*from 2999-01-01.*22:00-04:00.*BANK.ACCOUNTS.*2999-01-0\d [:\d]{8}\+08:00/ }).waitFor();
  },

  async "a plan's name is not taken twice, and an edit names the snapshots that it would delete"(visit) {
    await visit.press("Add a plan");
    await visit.submit({ Name: "nightly", "Snapshots to keep": "1" });
    await visit.sees("has a plan 'nightly' already", visit.dialog());
    await visit.press("Cancel");
    const take = () => (JSON.parse(visit.deployment.run("api snapshot.take plan=nightly --config server.toml")) as { name: string }).name;
    const older = take();
    await visit.sees(take(), visit.region("Plans"));
    await visit.picture("plans");
    await visit.press("Edit");
    await visit.submit({ "Snapshots to keep": "1" });
    await visit.sees("Snapshots that this retention deletes: 1", visit.dialog());
    await visit.sees(older, visit.dialog());
    await visit.picture("retention");
    await visit.press("Cancel");
  },

  async "a conflict stops the mirror, is resolved, and is listed as text"(visit) {
    const readiness = visit.region("Readiness to take over");
    await visit.follow("Failover");
    await visit.seesOnRefreshing(readiness.getByText(/^Ready$/), "promote.plan");
    // Several, since the source rolls some transfers back.
    visit.deployment.sql("mirror.db", `INSERT INTO "BANK.TRANSFERS" (ID, BOOKED) SELECT last + value, '${markup}' FROM (SELECT max(ID + 0) last FROM "BANK.TRANSFERS"), generate_series(1, 20)`);
    await visit.sees("Apply stopped", visit.region("Diagnosis"));
    await visit.sees("Not ready", readiness);
    await visit.seesOnRefreshing(readiness.getByText("it cannot apply all that it has received"), "promote.plan");
    await visit.press("Skip the transaction");
    await visit.sees(markup, visit.dialog());
    await visit.picture("skipping");
    await visit.press("Cancel");
    await visit.follow("Settings");
    await visit.press("Edit", visit.setting("On a conflict"));
    await visit.dialog().getByRole("combobox").selectOption("overwrite");
    await visit.submit({});
    await eventually(() => visit.deployment.run("api conflicts --config server.toml").includes("overwritten"));
    await visit.follow("Tables");
    await visit.seesOnRefreshing(visit.region("Conflicts and skipped changes").getByRole("row", { name: "Overwritten" }).getByText(markup), "conflicts");
    assert.equal(await visit.page.locator("#injected").count(), 0);
  },

  async "a reload names its table first"(visit) {
    await visit.press("Reload", visit.page.getByRole("row", { name: "BANK.TRANSFERS" }).first());
    await visit.sees("BANK.TRANSFERS would be emptied", visit.dialog());
    await visit.submit({});
    await visit.sees("BANK.TRANSFERS will be emptied");
    await eventually(() => visit.deployment.status().mirrors.every(({ tables }) => tables.every(({ state }) => state === "in_step")));
  },

  async "a comparison finds a changed row, and a repair shows its plan and fixes it"(visit) {
    const spoilt = () => visit.deployment.sql("mirror.db", `SELECT count(*) FROM "BANK.TRANSFERS" WHERE AMOUNT = '-1'`);
    const id = visit.deployment.sql("mirror.db", `UPDATE "BANK.TRANSFERS" SET AMOUNT = '-1' WHERE ID = (SELECT min(ID) FROM "BANK.TRANSFERS") RETURNING ID`);
    const comparison = visit.region("Comparison");
    await visit.follow("Verify");
    await visit.sees("has not been compared", comparison);
    await visit.press("Verify now");
    await visit.submit({});
    await visit.sees("Different", comparison.locator("header"));
    await visit.sees("Not repaired: 1", comparison);
    await visit.press("Show the rows");
    await visit.region("Rows that differed").getByRole("row", { name: `BANK.TRANSFERS Changed ID=${id}` }).waitFor();
    await visit.picture("differences");
    await visit.press("Verify now");
    await visit.submit({ Tables: "BANK.ACCOUNTS" });
    await visit.sees("Equal", comparison.locator("header"));
    await visit.region("Left by an earlier comparison").waitFor();
    await visit.picture("earlier differences");
    await visit.press("Repair");
    await visit.sees("BANK.TRANSFERS: overwrite 1", visit.dialog());
    assert.equal(spoilt(), "1");
    await visit.submit({});
    await visit.sees("Repaired", comparison.locator("header"));
    assert.equal(spoilt(), "0");
    await visit.region("Left by an earlier comparison").waitFor({ state: "detached" });
  },

  async "a restore refuses a point outside its window, shows its plan, and rebuilds a consistent bank"(visit) {
    await visit.follow("Restore");
    await visit.press("Restore", visit.region("What can be restored"));
    const time = await visit.dialog().getByLabel("Time", { exact: true }).inputValue();
    assert.match(time, /^[-\d]{10} [:\d]{8}\+08:00$/);
    assert.ok(Math.abs(Date.now() - Date.parse(time)) < 3_600_000, time);
    await visit.submit({ Time: "2020-03-07 9:30", Target: "sqlite:restored.db" });
    await visit.sees("2020-03-07 09:30:00+08:00", visit.dialog().getByRole("alert"));
    await visit.dialog().getByLabel("As of").selectOption("scn");
    const newest = await visit.dialog().getByLabel("SCN", { exact: true }).inputValue();
    await visit.submit({ SCN: "1", Target: "sqlite:restored.db", "Tables to leave out": "BANK.TRANSFERS\nBANK.EVENTS" });
    await visit.sees("SCN 1", visit.dialog().getByRole("alert"));
    await visit.picture("restore refused");
    await visit.submit({ SCN: newest });
    await visit.sees(`would restore 1 table as of SCN ${newest}`, visit.dialog());
    assert.equal(visit.deployment.sql("restored.db", "SELECT count(*) FROM sqlite_schema"), "0");
    await visit.picture("restore planned");
    await visit.submit({});
    await visit.sees(`restored 1 table as of SCN ${newest}`, visit.dialog());
    await visit.press("Close");
    assert.equal(visit.deployment.sql("restored.db", 'SELECT sum(BALANCE) FROM "BANK.ACCOUNTS"'), "1000000");
  },

  async "a mass delete is found with who made it, and its undo is downloaded"(visit) {
    const transfers = (file: string) => visit.deployment.sql(file, 'SELECT count(*) FROM "BANK.TRANSFERS"');
    visit.deployment.makeMistake();
    await eventually(() => visit.deployment.run("history --user intern --config server.toml").includes("deleted"));
    await visit.follow("Find and undo");
    const largest = visit.region("Transactions found").getByRole("row").nth(1);
    await visit.sees("INTERN", largest);
    await visit.sees("intern@laptop · <sqlplus>", largest);
    const deleted = /BANK.TRANSFERS: ([\d,]+) deleted/.exec(await largest.innerText())?.[1]?.replace(",", "");
    await largest.getByRole("button").click();
    await visit.sees("DELETE BANK.TRANSFERS");
    await visit.picture("transaction");

    await visit.press("Download the undo");
    const download = visit.page.waitForEvent("download");
    await visit.submit({});
    const script = readFileSync(await (await download).path(), "utf8");
    assert.equal(String(script.split('INSERT INTO "BANK"."TRANSFERS"').length - 1), deleted);
    await visit.sees("Statements in the script", visit.dialog());
    await visit.press("Close");

    await visit.press("Restore to just before it");
    await visit.dialog().getByLabel("Add them to the tables of an earlier restore").check();
    await visit.submit({ Target: "sqlite:restored.db", Tables: "BANK.TRANSFERS" });
    await visit.sees("would restore 1 table", visit.dialog());
    await visit.submit({});
    await visit.sees("restored 1 table", visit.dialog());
    await visit.press("Close");
    assert.equal(transfers("restored.db"), deleted);

    await visit.page.getByRole("button", { name: "Its other changes" }).first().click();
    await visit.sees("BANK.TRANSFERS: 1 inserted", visit.page.getByRole("region", { name: "Changes of the row ID=" }));
  },

  async "a new mirror shows what its agent needs"(visit) {
    await visit.follow("Overview");
    await visit.press("Add a mirror");
    assert.ok(await visit.dialog().getByLabel("First copy the rows").isChecked());
    await visit.submit({ Name: "ledger", Source: "ORCL", "Schemas to mirror": "BANK", Target: "sqlite:ledger.db" });
    const command = () => visit.dialog().getByLabel("Run this on the database host").inputValue();
    const first = await command();
    assert.match(first, /redomirror join rm1-/);
    await visit.press("Close");
    await visit.press("New token");
    await visit.submit({});
    assert.notEqual(await command(), first);
    await visit.press("Close");
    await visit.sees("Unknown", visit.page.getByRole("link", { name: "ledger" }));
  },

  async "a token lets a console manage a server"(visit) {
    await visit.follow("Access");
    await visit.press("Make a token");
    await visit.submit({ Name: "fleet" });
    const token = await visit.dialog().getByLabel("The token is shown only now").inputValue();
    await visit.press("Close");
    await visit.follow("Servers");
    await visit.press("Add a server");
    await visit.submit({ Name: "again", Address: visit.deployment.url, "API token": token });
    await visit.dialog().waitFor({ state: "detached" });
    await visit.follow("Overview");
    await visit.sees("ledger", visit.region("again"));
  },

  async "the audit trail tells who did what"(visit) {
    await visit.follow("Activity");
    await visit.follow("Jobs");
    await visit.sees("Add a plan · ");
    await visit.follow("Audit trail");
    await visit.page.getByRole("row", { name: /mei.*configure_agent.*"channels":2/ }).waitFor();
    await visit.page.getByRole("searchbox").fill(" preview  RELOAD ");
    await eventually(async () => (await visit.page.getByRole("row").count()) === 2);
    await visit.page.getByRole("row", { name: /reload Preview/ }).waitFor();
  },

  async "badges have contrast, and a phone shows the servers and the timetable whole"(visit) {
    const contrasts = await visit.page.evaluate(() =>
      ["good", "info", "warning", "critical", "muted"].map((tone) => {
        const badge = document.body.appendChild(Object.assign(document.createElement("span"), { className: `state ${tone}` }));
        const { color, backgroundColor } = getComputedStyle(badge);
        badge.remove();
        // WCAG's relative luminance, of a colour like color(srgb 0.1 0.2 0.3).
        const [dark = 0, light = 0] = [color, backgroundColor].map((colour) => {
          const [red = 0, green = 0, blue = 0] = (colour.match(/[\d.]+/g) ?? []).map((part) => ((Number(part) + 0.055) / 1.055) ** 2.4);
          return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
        });
        return (light + 0.05) / (dark + 0.05);
      }),
    );
    assert.ok(Math.min(...contrasts) >= 4.5, contrasts.join());
    const fits = async (part: Locator) => assert.ok(await part.evaluate((element) => element.scrollWidth <= element.clientWidth));
    await visit.page.setViewportSize({ width: 390, height: 860 });
    await visit.follow("Servers");
    await visit.sees("again", visit.region("Managed from here"));
    await visit.picture("phone servers");
    await fits(visit.page.locator(".scroll"));
    await visit.follow("Overview");
    await visit.openMirror("bank");
    await visit.follow("Snapshots");
    await visit.sees("nightly", visit.region("Plans"));
    await visit.picture("phone snapshots");
    await visit.follow("Settings");
    await visit.press("Edit", visit.setting("Bandwidth timetable"));
    await visit.picture("phone timetable");
    await fits(visit.dialog());
    assert.ok(await visit.dialog().getByLabel("From").evaluate((input) => input.clientWidth >= 100));
    await visit.press("Cancel");
    await visit.picture("phone settings");
    await fits(visit.page.locator("html"));
    await visit.page.setViewportSize({ width: 1360, height: 860 });
  },

  async "a change of one's password says why one has to sign in again"(visit) {
    await visit.press("mei · Admin");
    await visit.submit({ "Present password": password, "New password": password });
    await visit.sees("Your password is changed.", visit.page.locator("form.sign-in"));
    await visit.picture("password changed");
    await visit.signIn("mei", password);
  },

  async "a viewer is offered no change"(visit) {
    await visit.follow("Access");
    await visit.press("Add a user");
    await visit.submit({ Name: "wall", "New password": password });
    await visit.sees("wall", visit.region("Users"));
    await visit.follow("Overview");
    await visit.press("Sign out");
    await visit.signIn("wall", password);
    await visit.openMirror("bank");
    await visit.region("Pipeline").waitFor();
    assert.equal(await visit.page.getByRole("button", { name: "Pause" }).count(), 0);
    await visit.follow("Find and undo");
    await visit.sees("INTERN", visit.region("Transactions found"));
    assert.equal(await visit.region("Transactions found").getByRole("row").getByRole("button").count(), 0);
    await visit.follow("Failover");
    await visit.seesOnRefreshing(visit.region("Readiness to take over").getByText(/^Ready$/), "promote.plan");
    assert.equal(await visit.page.getByRole("button", { name: "Promote" }).count(), 0);
    await visit.follow("Live");
  },

  async "a dead server is said to be so, and the page recovers by itself"(visit) {
    await visit.deployment.kill("server");
    await visit.sees("What follows is out of date.");
    await visit.deployment.startServer();
    await visit.page.getByRole("alert").first().waitFor({ state: "detached" });
  },

  async "a drill promotes a copy"(visit) {
    await visit.press("Sign out");
    await visit.signIn("mei", password);
    await visit.follow("Failover");
    await visit.region("Readiness to take over").waitFor();
    await visit.sees("No drill has run yet.", visit.region("Last drill"));
    await visit.press("Run a drill");
    await visit.submit({ Target: "sqlite:drill.db" });
    await visit.sees("remove from BANK.EVENTS", visit.region("Last drill"));
    assert.equal(visit.deployment.sql("drill.db", 'SELECT sum(BALANCE) FROM "BANK.ACCOUNTS"'), "1000000");
    await visit.picture("failover");
  },

  async "an agent that has lost its state folder rejoins"(visit) {
    const { deployment } = visit;
    await visit.follow("Settings");
    await visit.press("Rejoin");
    await visit.submit({});
    await visit.sees("it is connected", visit.dialog());
    await visit.press("Cancel");
    await deployment.kill("agent");
    rmSync(deployment.path("agent-state"), { recursive: true });
    deployment.launch("agent", "redomirror", "agent --config agent.toml");
    await visit.sees("Rejoin", visit.region("Diagnosis"));
    const applied = () => deployment.status().mirrors.find(({ name }) => name === "bank")?.applied.scn ?? 0;
    await visit.press("Rejoin");
    // It is refused until the mirror has applied all that the old stream brought.
    await eventually(async () => {
      const [answer] = await Promise.all([visit.page.waitForResponse("**/api/v1/rejoin"), visit.submit({})]);
      if (!answer.ok()) await visit.dialog().locator("button[aria-busy=false]").waitFor();
      return answer.ok();
    });
    await visit.sees("its journal is set aside");
    const before = applied();
    await eventually(() => applied() > before);
    assert.equal(deployment.sql("mirror.db", 'SELECT sum(BALANCE) FROM "BANK.ACCOUNTS"'), "1000000");
  },

  async "a switchover names its obstacles, and a promotion needs the mirror's name"(visit) {
    await visit.follow("Failover");
    await visit.deployment.kill("agent");
    await eventually(() => !visit.deployment.status().agents.some((agent) => agent.link.connected));
    await visit.press("Switch over");
    await visit.submit({});
    await visit.sees("its agent is not connected", visit.dialog());
    await visit.picture("switchover");
    await visit.press("Cancel");
    await visit.press("Promote");
    await visit.submit({});
    await visit.sees("remove from BANK.EVENTS", visit.dialog());
    await visit.submit({ "Type the mirror's name to confirm": "ledger" });
    await visit.dialog().locator("input:invalid").waitFor();
    await visit.picture("promote");
    assert.match(visit.deployment.run("api promote.plan mirror=bank --config server.toml"), /"state": "ready"/);
    await visit.submit({ "Type the mirror's name to confirm": "bank" });
    await visit.sees("Promoted", visit.region("Promotion"));
    assert.equal(visit.deployment.sql("mirror.db", 'SELECT sum(BALANCE) FROM "BANK.ACCOUNTS"'), "1000000");
  },

  async "language and theme are remembered"(visit) {
    await visit.follow("Live");
    await visit.press("Dark theme");
    await visit.press("中文");
    await visit.page.reload();
    await visit.region("数据管道").waitFor();
    assert.equal(await visit.page.locator("html").getAttribute("data-theme"), "dark");
  },

  async "every notice, error and log line of this visit came as a kind with its values"(visit) {
    await visit.follow("活动");
    await visit.region("事件日志").getByRole("row").first().waitFor();
    assert.deepEqual([...unworded], []);
  },
};

await visitConsole("the console in a browser", "en-GB", steps);
