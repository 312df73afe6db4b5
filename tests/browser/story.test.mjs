// From a new project to its usage, as four people who sign in through an OpenID provider.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { eventually, faultsOf, freePort, newLedger, start, startChromium, startMailServer } from "./servers.mjs";

const TITLE = '<img src=x onerror="alert(1)"> Kelp & urchins';

async function openCentre(t) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const issuer = await start(t, process.execPath, [join(import.meta.dirname, "provider.mjs"), url], /issuer (\S+)\n/);
  const [ledger, mail] = [newLedger(t), await startMailServer(t)];
  ledger.run("init", "--policy", "nyu");
  for (const [login, role] of Object.entries({ pia: "owner", noor: "approver:tandon_gpu", ivo: "inspector" })) {
    ledger.run("role", "add", login, role, "--reason", "staff");
  }
  for (const login of ["noor", "ivo"]) ledger.run("sign-in", "bind", login, `id-${login}`);
  ledger.run("contact", "set", "noor", "--email", "noor@uni.example");
  const settings = `
    portal.url = "${url}"
    portal.oidc = { issuer = "${issuer}", client_id = "hourbook", client_secret = "only-for-tests" }
    [warnings]
    digest_seconds = 1
    tell_people = true
    smtp = { host = "127.0.0.1", port = ${mail.port}, security = "none", from = "hpc@uni.example" }`;
  const config = join(ledger.home, "hourbook.toml");
  writeFileSync(config, settings);
  await ledger.start(["serve", "--listen", new URL(url).host, "--config", config], /(listening) on/);
  return { url, ledger, mails: mail.mails };
}

/** From the portal's sign-in page, and back to the portal. */
async function signInAtProvider(page, login) {
  await page.getByRole("link", { name: "Sign in with your institution" }).click();
  await page.getByLabel("Login").fill(login);
  await page.getByLabel("Password").fill("any");
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
}

function runJob(ledger, account) {
  const [dump, end] = [join(ledger.home, "sacct.txt"), Math.floor(Date.now() / 1000) - 60];
  const header = "Cluster|JobID|User|Account|Partition|QOS|State|Submit|Start|End|ElapsedRaw|AllocTRES";
  const row = `torch|7|mo|${account}|gpu|tandon_gpu|COMPLETED|${end - 4000}|${end - 3600}|${end}|3600|cpu=5,gres/gpu=1`;
  writeFileSync(dump, `${header}\n${row}\n`);
  ledger.run("import", dump);
}

test("an owner gets a special resource, and an inspector finds its use", async (t) => {
  const [{ url, ledger, mails }, browser] = [await openCentre(t), await startChromium(t)];
  const faults = [];
  const link = (page, name) => page.getByRole("link", { name }).first().click();
  const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
  const sees = async (page, step, ...texts) => {
    for (const text of texts) await page.locator("main").getByText(text).first().waitFor();
    faults.push(...(await faultsOf(page, `story ${step}`)));
  };
  const signIn = async (login, to) => {
    const page = await (await browser.newContext()).newPage();
    page.on("dialog", () => faults.push("a name ran as a script"));
    await page.goto(to);
    await sees(page, "sign-in", "Sign in with your institution");
    await signInAtProvider(page, login);
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    return page;
  };

  const pia = await signIn("pia", url);
  await sees(pia, "empty home");
  await link(pia, "Projects");
  await sees(pia, "no projects", "No projects yet");
  await link(pia, "New project");
  await pia.getByLabel("Title").focus();
  await pia.keyboard.type(TITLE);
  // By keyboard alone: past the purpose, to the school and the department.
  for (const typed of ["", "Tandon", "<>"]) {
    await pia.keyboard.press("Tab");
    await pia.keyboard.type(typed);
  }
  await pia.keyboard.press("Enter");
  await sees(pia, "refused form", "Use up to 60 letters");
  assert.equal(await pia.getByLabel("Title").inputValue(), TITLE);
  await pia.getByLabel("Department").fill("Computer Science");
  await press(pia, "Create project");
  await sees(pia, "new project", TITLE, "pr_1_general", "tandon / computer-science");

  await pia.getByLabel("Logins").fill("mo");
  await press(pia, "Add to the project");
  await sees(pia, "member added", "mo is a member");
  await link(pia, "Make a request");
  const form = pia.locator("form", { has: pia.getByRole("button", { name: "Request the resource" }) });
  await form.getByLabel("Resource").selectOption("tandon_gpu");
  await form.getByLabel("Why you need it").fill("Training runs\nfor a thesis");
  await sees(pia, "asking");
  await press(pia, "Request the resource");
  await sees(pia, "asked", "waits for its approver");

  const warning = await eventually("the approver's mail", () => mails[0]);
  assert.equal(warning.to, "noor@uni.example");
  assert.match(warning.text, /tandon_gpu/);
  const noor = await signIn("noor", warning.text.match(/http\S+\/requests\/\d+/)[0]);
  await sees(noor, "request", TITLE, "Training runs for a thesis");
  await link(noor, "Requests");
  await sees(noor, "queue", "Waiting for you: 1 request");
  await press(noor, "Approve");
  await sees(noor, "approved", "is approved");
  await link(noor, "Back to the requests");
  await sees(noor, "empty queue", "Nothing is waiting for you");

  await pia.reload();
  await sees(pia, "account appears", "pr_1_tandon_gpu");
  runJob(ledger, "pr_1_tandon_gpu");
  const mo = await signIn("mo", url);
  await link(mo, "pr_1_tandon_gpu");
  await sees(mo, "tracked account", "37.00");

  const ivo = await signIn("ivo", `${url}/explore`);
  for (const group of ["tandon", "computer-science", TITLE]) {
    await sees(ivo, `explore to ${group.slice(0, 6)}`, "37.00");
    await ivo.getByRole("table").getByRole("link", { name: group }).first().click();
  }
  await ivo.getByRole("table").getByRole("link", { name: "mo", exact: true }).waitFor();
  const [download] = await Promise.all([ivo.waitForEvent("download"), link(ivo, "Download totals")]);
  assert.match(readFileSync(await download.path(), "utf8"), /mo,.*\b37\b/);

  await press(pia, "Remove");
  await press(pia, "Confirm");
  await sees(pia, "member removed", "mo is no longer in the project");
  assert.equal((await mo.reload()).status(), 404);
  await sees(mo, "not found", "Nothing is here");

  const [cookie] = (await pia.context().cookies(url)).filter(({ name }) => name.includes("session"));
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Strict"]);
  assert.deepEqual(faults, []);
  assert.equal(mails.length, 1);
  assert.equal(JSON.parse(ledger.run("audit", "verify", "--output", "json")).ok, true);
});

test("nobody becomes another by changing their name at the provider", async (t) => {
  const [{ url, ledger }, browser] = [await openCentre(t), await startChromium(t)];
  const signIn = async (login, shown) => {
    const page = await (await browser.newContext()).newPage();
    await page.goto(url);
    await signInAtProvider(page, login);
    await page.getByText(shown).first().waitFor();
    return page;
  };
  const loginOf = async (login) => {
    const page = await signIn(login, "Sign out");
    return (await page.locator("header").innerText()).match(/\b(pia|eve|ada)\b/)[1];
  };
  assert.equal(await loginOf("pia"), "pia");
  await signIn("eve/pia", "another account at your institution signs in as pia");
  assert.equal(await loginOf("eve"), "eve");
  assert.equal(await loginOf("eve/pia"), "eve");
  assert.equal(await loginOf("pia/p.new"), "pia");

  // An admin who has never signed in: their name gives its first taker no role.
  ledger.run("role", "add", "ada", "admin", "--reason", "staff");
  const taker = await signIn("max/ada", "Your roles do not count yet");
  assert.deepEqual(await faultsOf(taker, "roles unconfirmed"), []);
  assert.equal((await taker.goto(`${url}/admin`)).status(), 403);
  await signIn("ada", "your identifier, id-ada");
  ledger.run("sign-in", "bind", "ada", "id-ada");
  const ada = await signIn("ada", "Sign out");
  assert.equal((await ada.goto(`${url}/admin`)).status(), 200);
  await taker.goto(url);
  await taker.getByRole("link", { name: "Sign in with your institution" }).waitFor();
});
