// Follows the demo's links as each of its people, and holds each kind of page to axe-core and to a phone's width.

import assert from "node:assert/strict";
import { test } from "node:test";

import { faultsOf, newLedger, startChromium } from "./servers.mjs";

// No link or form in the demo leads to these. The other tests cover the sign-in and a rejected row.
const NOT_LINKED = /^\/(v1|metrics|assets|sign-in|demo|admin\/rejected\/.entry)\b/;

test("every page of the demo is reached, accessible and fits a phone", async (t) => {
  const [ledger, browser] = [newLedger(t), await startChromium(t)];
  const entrance = await ledger.start(["demo", "--listen", "127.0.0.1:0"], /(http:\S+\/demo\?key=\S+)\s/);
  const { items } = JSON.parse(ledger.run("schema", "permissions"));
  const routes = items
    .filter(({ method, route }) => method === "GET" && !NOT_LINKED.test(route))
    .map((row) => row.route);
  const fits = (path) => (route) => new RegExp(`^${route.replace(/\{\w+\}/g, "[^/]+")}$`).test(path);
  const routeOf = (path) => routes.find((route) => route === path) ?? routes.find(fits(path));

  const page = await browser.newPage();
  const [faults, reached] = [[], new Set()];
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  await page.goto(entrance);
  const logins = () =>
    page
      .getByLabel("View as")
      .locator("option")
      .evaluateAll((all) => all.map(({ value }) => value));
  await page.getByLabel("View as").waitFor();

  for (const login of await logins()) {
    await page.getByLabel("View as").selectOption(login);
    await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Switch" }).click()]);
    // One address for each route. A map's loop also visits what is added meanwhile.
    const found = new Map([[routeOf(new URL(page.url()).pathname), page.url()]]);
    for (const [route, address] of found) {
      const answer = await page.request.get(address);
      if (!answer.ok()) faults.push(`${login} is led to ${address}, which answers ${answer.status()}`);
      const isNew = reached.size < reached.add(route).size;
      if (!answer.headers()["content-type"].startsWith("text/html")) continue;
      await page.goto(address);
      if (isNew || route === "/") faults.push(...(await faultsOf(page, `${login} ${route}`)));
      const links = await page
        .locator("a[href], form[method=get]")
        .evaluateAll((all) => all.map((to) => to.href ?? `${to.action}?${new URLSearchParams(new FormData(to))}`));
      for (const to of links.map((link) => new URL(link))) {
        const next = routeOf(to.pathname);
        if (!next) faults.push(`${address} links to ${to}, which is no page`);
        else if (!found.has(next)) found.set(next, to.href);
      }
    }
  }
  assert.deepEqual(faults, []);
  assert.deepEqual(
    routes.filter((route) => !reached.has(route)),
    [],
  );
});
