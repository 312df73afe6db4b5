// What the browser tests start: the ledger, an OpenID provider, a mail server and Chromium. All of it is on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import axe from "axe-core";
import { simpleParser } from "mailparser";
import { chromium } from "playwright-core";
import { SMTPServer } from "smtp-server";

const BINARY = process.env.HOURBOOK_BINARY ?? join(import.meta.dirname, "../../target/debug/hourbook");
// Only ever reached by a test that is failing.
const PATIENCE_MS = 90_000;

export async function eventually(what, probe) {
  for (const began = Date.now(); Date.now() - began < PATIENCE_MS; await sleep(100)) {
    const found = probe();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** Gives the first group of `ready`, once the program has printed it. */
export async function start(test, program, words, ready) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(child, "exit");
  test.after(() => child.kill() && ended);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (piece) => (output += piece));
  return eventually(ready, () => {
    assert.equal(child.exitCode, null, output);
    return output.match(ready)?.[1];
  });
}

export function newLedger(test) {
  const home = mkdtempSync(join(tmpdir(), "hourbook-"));
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  const data = ["--data", join(home, "data")];
  return {
    home,
    run: (...words) => execFileSync(BINARY, [...words, ...data], { encoding: "utf8", stdio: "pipe" }),
    start: (words, ready) => start(test, BINARY, [...words, ...data], ready),
  };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function startMailServer(test) {
  const mails = [];
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 100,
    onData: (stream, { envelope }, done) =>
      simpleParser(stream).then(({ text }) => {
        mails.push({ to: envelope.rcptTo[0].address, text });
        done();
      }, done),
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  return { mails, port: server.server.address().port };
}

export async function startChromium(test) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "install chromium, or name it in CHROMIUM");
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  test.after(() => browser.close());
  return browser;
}

/** What is wrong with a page, wide or narrow. With SCREENSHOTS set to a folder, it also leaves both pictures there. */
export async function faultsOf(page, name) {
  const faults = [];
  await page.evaluate(axe.source);
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    const { violations, passes } = await page.evaluate(() => globalThis.axe.run());
    assert.ok(passes.length > 5, "axe checked nothing");
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    faults.push(...serious.map(({ id, nodes }) => `${name} at ${width}: ${id}: ${nodes[0].html}`));
    const drawn = await page.locator("html").evaluate((html) => html.scrollWidth);
    if (drawn > width) faults.push(`${name} at ${width}: it is ${drawn} wide`);
    if (process.env.SCREENSHOTS) {
      mkdirSync(process.env.SCREENSHOTS, { recursive: true });
      const path = join(process.env.SCREENSHOTS, `${name.replace(/\W+/g, "-")}-${width}.png`);
      await page.screenshot({ path, fullPage: true });
    }
  }
  return faults;
}
