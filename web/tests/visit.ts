// A browser on the console of a deployment.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { chromium, type Locator, type Page } from "playwright-core";
import { Deployment, eventually, patienceMs } from "./deployment";

export const password = "correct horse battery";

/** Two words in a row. A name, a path or a statement in capitals has none. */
export const englishIn = (text: string): string[] => text.replace(/`[^`]*`/g, "").match(/.*(?<![\w./:-])[A-Za-z][a-z]+ [a-z]{2,}\b(?![_./]\w).*/g) ?? [];

export class Visit {
  constructor(
    readonly page: Page,
    readonly deployment: Deployment,
  ) {}

  press = (name: string, within: Page | Locator = this.page) => within.getByRole("button", { name, exact: true }).click();
  sees = (text: string | RegExp, within: Page | Locator = this.page) => within.getByText(text).first().waitFor();
  region = (name: string) => this.page.getByRole("region", { name, exact: true });
  setting = (name: string) => this.page.getByRole("group", { name, exact: true });
  dialog = () => this.page.getByRole("dialog");

  /** Goes to a section or a tab. A remedy may have a link of the same name, which comes and goes. */
  async follow(name: string): Promise<void> {
    const link = this.page.getByRole("navigation").getByRole("link", { name, exact: true });
    await link.click();
    await link.and(this.page.locator("[aria-current]")).waitFor();
  }

  /** From the overview. Another server may have a mirror of the same name. */
  async openMirror(name: string): Promise<void> {
    await this.page.locator(`a.mirror[href="#/mirror?name=${name}"]`).click();
    await this.page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
  }

  /** For a card that is read from the target only once, and so may be too old, or have failed. */
  async seesOnRefreshing(wanted: Locator, operation: string): Promise<void> {
    await eventually(async () => {
      if (await wanted.first().isVisible()) return true;
      await Promise.all([this.page.waitForResponse(`**/api/v1/${operation}`), this.press("Refresh")]);
      return false;
    });
  }

  async submit(fields: Record<string, string>, form = this.dialog()): Promise<void> {
    for (const [label, value] of Object.entries(fields)) await form.getByLabel(label, { exact: true }).fill(value);
    await form.locator("button[type=submit]").click();
  }

  /** For people to look at, if SCREENSHOTS names a folder. */
  async picture(name: string): Promise<void> {
    const folder = process.env.SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
  }

  /** What somebody who reads the log of a failed step needs to know. */
  async describe(): Promise<string> {
    const text = await this.page.locator("body").innerText({ timeout: 10_000 }).catch(String);
    return `The page at ${this.page.url()} shows:\n${text.replace(/\n+/g, " | ").slice(0, 6000)}`;
  }

  signIn = (name: string, secret: string) => this.submit({ Name: name, Password: secret }, this.page.locator("form.sign-in"));
}

export type Steps = Record<string, (visit: Visit) => Promise<void>>;

/** Each step goes on from where the last one ended. */
export const visitConsole = (title: string, locale: string, steps: Steps, start = (deployment: Deployment) => deployment.start()): Promise<void> =>
  test(title, async (context) => {
    const deployment = new Deployment();
    const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
    try {
      await start(deployment);
      deployment.run("user add mei --role admin --config server.toml", password);
      const page = await browser.newPage({ locale, timezoneId: "Asia/Shanghai", viewport: { width: 1360, height: 860 }, reducedMotion: "reduce" });
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
      page.on("request", (request) => request.url().startsWith(deployment.url) || faults.push(request.url()));
      page.setDefaultTimeout(patienceMs);
      await page.goto(deployment.url);
      for (const [name, step] of Object.entries(steps)) {
        const visit = new Visit(page, deployment);
        const done = step(visit).catch(async (thrown: unknown) => {
          console.error(await visit.describe());
          throw thrown;
        });
        await context.test(name, () => done);
        await visit.picture(name);
        await done;
      }
      assert.deepEqual(faults, []);
    } finally {
      await browser.close();
      await deployment.remove();
    }
  });
