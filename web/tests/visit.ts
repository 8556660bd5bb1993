// A browser on the console of a deployment.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { chromium, type Locator, type Page } from "playwright-core";
import { Deployment, patienceMs } from "./deployment";

export const password = "correct horse battery";

/** Two words in a row. A name, a path or a statement in capitals has none. */
export const englishIn = (text: string): string[] => text.replace(/`[^`]*`/g, "").match(/.*(?<![\w./:-])[A-Za-z][a-z]+ [a-z]{2,}\b(?![_./]\w).*/g) ?? [];

export class Visit {
  constructor(
    readonly page: Page,
    readonly deployment: Deployment,
  ) {}

  press = (name: string, within: Page | Locator = this.page) => within.getByRole("button", { name, exact: true }).click();
  follow = (name: string) => this.page.getByRole("link", { name }).first().click();
  sees = (text: string | RegExp, within: Page | Locator = this.page) => within.getByText(text).first().waitFor();
  region = (name: string) => this.page.getByRole("region", { name, exact: true });
  setting = (name: string) => this.page.getByRole("group", { name, exact: true });
  dialog = () => this.page.getByRole("dialog");

  async submit(fields: Record<string, string>, form = this.dialog()): Promise<void> {
    for (const [label, value] of Object.entries(fields)) await form.getByLabel(label, { exact: true }).fill(value);
    await form.locator("button[type=submit]").click();
  }

  /** For people to look at, if SCREENSHOTS names a folder. */
  async picture(name: string): Promise<void> {
    const folder = process.env.SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
  }

  signIn = (name: string, secret: string) => this.submit({ Name: name, Password: secret }, this.page.locator("form.sign-in"));
}

export type Steps = Record<string, (visit: Visit) => Promise<void>>;

/** Each step goes on from where the last one ended. `settings` are added to the server's file. */
export const visitConsole = (title: string, locale: string, steps: Steps, settings = ""): Promise<void> =>
  test(title, async (context) => {
    const deployment = new Deployment();
    const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
    try {
      await deployment.start(settings);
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
        const done = step(visit);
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
