// What people do by mistake, and figures that once misled, on a small centre that each test sets up for itself.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { faultsOf, newLedger, startChromium } from "./servers.mjs";

const DAY = 86_400;
const NOW = Math.floor(Date.now() / 1000);
const dayOf = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const HEADER =
  "Cluster|JobID|JobIDRaw|User|Account|Partition|QOS|State|Submit|Start|End|TimelimitRaw|AllocTRES|TotalCPU";

/** With `hours`, it has ended. */
function row({ id, raw = id, user = "mo", account, start, hours, cpus, limit = 120, used = "" }) {
  const [state, end] = hours ? ["COMPLETED", start + hours * 3600] : ["RUNNING", "Unknown"];
  return `tern|${id}|${raw}|${user}|${account}|standard|normal|${state}|${start}|${start}|${end}|${limit}|cpu=${cpus},node=1|${used}`;
}

async function openCentre(t, policy) {
  const [ledger, browser] = [newLedger(t), await startChromium(t)];
  const run = (line, ...more) => JSON.parse(ledger.run(...line.split(" "), ...more, "--output", "json"));
  const file = (text) => {
    writeFileSync(join(ledger.home, "input.toml"), text);
    return join(ledger.home, "input.toml");
  };
  run("init --timezone UTC --policy", policy.includes("=") ? file(policy) : policy);
  const url = await ledger.start(["serve", "--listen", "127.0.0.1:0"], /listening on (http:\S+)\s/);
  const signIn = async (...whose) => {
    const page = await (await browser.newContext({ baseURL: url })).newPage();
    page.setDefaultTimeout(20_000);
    await page.goto("/sign-in");
    await page.getByLabel("Token").fill(run("token create portal", ...whose).token);
    await press(page, "Sign in");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    return page;
  };
  const book = (...runs) => run("import", file([HEADER, ...runs.map(row), ""].join("\n")));
  return { run, file, signIn, book };
}

const button = (page, name) => page.getByRole("button", { name, exact: true }).first();
const press = (page, name) => Promise.all([page.waitForEvent("load"), button(page, name).click()]);
const follow = (page, name) =>
  Promise.all([page.waitForEvent("load"), page.getByRole("link", { name }).first().click()]);
const textOf = async (page) => (await page.locator("body").innerText()).replace(/\s+/g, " ");

async function shows(page, address, ...wanted) {
  if (address) await page.goto(address);
  for (const pattern of wanted) assert.match(await textOf(page), pattern);
}

/** The second click falls on the same spot of whichever page the first one led to. */
async function clickTwice(page, name) {
  await button(page, name).scrollIntoViewIfNeeded();
  const { x, y } = await button(page, name).boundingBox();
  await Promise.all([page.waitForEvent("load"), page.mouse.click(x + 5, y + 5)]);
  await page.mouse.click(x + 5, y + 5);
  await page.waitForLoadState("networkidle");
}

test("no form acts twice, and what is hard to undo is asked first", async (t) => {
  const { run, signIn } = await openCentre(t, "nyu");
  run("role add noor approver:tandon_gpu --reason staff");
  for (let number = 1; number <= 27; number++) {
    run(`project create P${number} --school tandon --department cs --owner pia`);
    run(`request resource ${number} tandon_gpu --reason needed`);
  }
  const noor = await signIn("--user", "noor");
  await shows(noor, "/requests", /Waiting for you: 27 requests/, /P1 \(1\).*in the last 30 days.*Earlier requests/);
  assert.equal(await noor.getByRole("region", { name: "Queue" }).locator("tbody tr").count(), 22);
  await clickTwice(noor, "Approve");
  await shows(noor, "/requests", /Waiting for you: 26 requests/);

  for (const seat of ["mo", "mia", "max --as manager"]) run(`project add 1 ${seat}`);
  const people = () => run("project show 1").people;
  const pia = await signIn("--user", "pia");
  await pia.goto("/projects/1");
  await clickTwice(pia, "Remove");
  assert.equal(Object.keys(people()).length, 4);

  await pia.goto("/projects/1");
  await pia.getByLabel("Logins").fill("maxx");
  await pia.getByLabel("Role").selectOption("owner");
  await press(pia, "Add to the project");
  await shows(pia, null, /Give this project to maxx\?/, /unknown login/);
  assert.deepEqual(await faultsOf(pia, "confirmation"), []);
  await follow(pia, "Cancel");
  await pia.getByLabel("Logins").fill("max, pia\nzoe");
  await press(pia, "Add to the project");
  await shows(pia, null, /max Stays manager/, /zoe.*Joins as member/);
  assert.equal(people().zoe, undefined);
  await press(pia, "Confirm");
  assert.deepEqual(people(), { pia: "owner", max: "manager", mo: "member", mia: "member", zoe: "member" });

  const admin = await signIn("--role", "admin");
  const buy = async () => {
    await admin.getByLabel("Account").fill("pr_1_general");
    await admin.getByLabel("SU", { exact: true }).fill("500");
    await admin.getByLabel("Price").fill("5");
    await admin.getByLabel("From").fill(dayOf(NOW + 40 * DAY));
    await press(admin, "Record the purchase");
  };
  await admin.goto("/finance/purchases");
  await buy();
  await shows(admin, null, /bought 500\.00 SU/, /pr_1_general 500\.00/, /Money is in USD/);
  const receipt = await admin.getByRole("link", { name: "Download the receipt" }).getAttribute("href");
  assert.equal((await admin.request.get(receipt)).headers()["content-type"], "application/pdf");
  await admin.goBack();
  await buy();
  assert.equal(run("deposits --purchases").items.length, 1);

  await admin.goto("/finance/purchases");
  await admin.getByText(/Reverse entry/).click();
  await admin.getByLabel("Reason").fill("wrong lab");
  await press(admin, "Reverse");
  assert.equal(run("deposits --purchases").items[0].reversed_by, null);
  await press(admin, "Confirm");
  await shows(admin, "/finance/purchases", /taken back by entry/);
});

test("an account's figures and jobs are whole, and agree with its statement", async (t) => {
  const policy = "[[rates]]\ncore = 1\n";
  const { run, signIn, book } = await openCentre(t, policy);
  const march = Date.parse("2025-03-10T12:00Z") / 1000;
  run("account open kelp --at 2025-01-01");
  run("grant kelp 100000 --at 2025-01-01");
  run(`account open fresh --at ${dayOf(NOW - 2 * DAY)}`);
  run(`grant fresh 1000 --at ${dayOf(NOW - 2 * DAY)}`);
  for (const change of ["owner kelp pia", "add-member kelp mo --cap 5000", "add-member fresh mo"])
    run(`account ${change} --reason x`);
  book({ id: 1, account: "kelp", start: march, hours: 1, cpus: 300 });
  run("close 2025-03 --override checked");
  book(
    { id: 2, account: "kelp", start: march, hours: 1, cpus: 70 },
    { id: 3, account: "kelp", user: "zoe", start: NOW - 40 * DAY, cpus: 1, limit: 60 * 24 * 60 },
    { id: 4, account: "fresh", start: NOW - DAY, hours: 1, cpus: 300 },
    { id: 5, account: "kelp", start: NOW - 2 * DAY, hours: 1, cpus: 64, used: "02:00:00" },
    ...[0, 1, 2].map((task) => ({
      id: `20_${task}`,
      raw: 20 + task,
      account: "kelp",
      start: NOW - 3 * DAY,
      hours: 1,
      cpus: 4,
    })),
  );

  const pia = await signIn("--user", "pia");
  await pia.goto("/accounts/kelp");
  await pia.getByText("Earlier months").click();
  await shows(pia, null, /March 2025 Its jobs cost 70\.00 more, which came after the month was closed.*? 300\.00/);
  await follow(pia, "Jobs");
  await shows(pia, null, / 3 holds 1,440\.00 running kelp zoe/, /20_2/);
  await shows(pia, "/jobs/20", /Charged 12\.00 SU in all/, /Runs 3 /);
  await pia.goto("/jobs");
  await pia.getByLabel("First come").selectOption("true");
  await pia.getByLabel("Or on the day").fill("2025-03-10");
  await press(pia, "Show");
  await shows(pia, null, / 1 300\.00 .* 2 70\.00 /);
  await pia.getByLabel("Or one job's id").fill("forty");
  await press(pia, "Show");
  assert.equal(await pia.getByLabel("Or one job's id").inputValue(), "forty");
  await shows(pia, "/efficiency", / 5 62\.00 3\.1% .*3 CPUs, not 64/);

  // 300 SU in its first days leave 700 for about a week, not for the 70 days that a month's mean would give.
  const { runs_out } = run("balance fresh");
  assert.ok(runs_out <= dayOf(NOW + 8 * DAY), runs_out);
  const mo = await signIn("--user", "mo");
  await shows(mo, "/", /kelp.*4,554\.00/);
  await follow(mo, "Calculator");
  assert.equal(await mo.getByLabel("Account").inputValue(), "fresh");
  await mo.getByLabel("QOS").fill("urgnet");
  await press(mo, "Calculate");
  await shows(mo, null, /no QOS urgnet/);
  await shows(mo, "/calculator?account=fresh&ntasks=100&time=24:00:00", /would be refused/);
  assert.doesNotMatch(await textOf(mo), /Cost in SU/);
  await follow(mo, "Calculate that request");
  await shows(mo, null, /This job may run/);
  run("account freeze fresh --reason unpaid");
  await mo.goto("/");
  assert.doesNotMatch(await textOf(mo), /700\.00/);
});

test("an inspector of two schools sees both, and staff do a week's work", async (t) => {
  const { run, signIn, book } = await openCentre(t, "nyu");
  for (const school of ["Arts & Sciences", "École"])
    run("project create T --department all --owner pia --school", school);
  run("project create T --department all --owner pia --school other");
  book(...[1, 2, 3].map((id) => ({ id, account: `pr_${id}_general`, start: NOW - DAY, hours: 1, cpus: 10 ** id })));
  for (const { school } of run("project list").items.filter(({ number }) => number < 3))
    run(`role add dean inspector:${school} --reason dean`);
  const dean = await signIn("--user", "dean");
  await shows(dean, "/explore", /Arts & Sciences/, /École/, /110\.00/);
  await follow(dean, "École");
  assert.deepEqual(
    ["from", "subtree"].filter((key) => !new URL(dean.url()).searchParams.has(key)),
    [],
  );

  const admin = await signIn("--role", "admin");
  await admin.goto("/admin/sheets");
  const grants = admin.locator("form", { has: button(admin, "Preview the grants") });
  await grants.locator("textarea").fill("account\tamount\npr_1_general\t40\npr_2_general\t2");
  await press(admin, "Preview the grants");
  await shows(admin, null, /Book 2 new rows, for 42\.00 SU\?/);
  assert.deepEqual(await faultsOf(admin, "sheet"), []);
  await press(admin, "Book them");
  assert.equal(run("deposits").items.length, 2);

  await admin.goto("/jobs/3");
  await admin
    .getByText(/another account/)
    .first()
    .click();
  await admin.getByLabel("Account").fill("pr_1_general");
  await admin.getByLabel("Reason").fill("ticket 8");
  await press(admin, "Preview the move");
  await press(admin, "Move the charge");
  assert.equal(run("jobs 3").items[0].account, "pr_1_general");

  await admin.goto("/admin/tokens");
  await admin.getByRole("row", { name: /dean/ }).getByRole("button", { name: "Revoke" }).click();
  await press(admin, "Confirm");
  await dean.goto("/explore");
  assert.match(dean.url(), /sign-in/);

  assert.throws(() => book({ id: 9, account: "pr_1_general", start: NOW - DAY, hours: 1, cpus: "many" }));
  await admin.goto("/admin/rejected");
  await admin.locator("a[href^='/admin/rejected/']").first().click();
  await admin.getByText("cpu=many,node=1").waitFor();
  assert.deepEqual(await faultsOf(admin, "rejected row"), []);
});

test("what is cut short or was stated late is said, and counted right", async (t) => {
  const rates = (core) => `[[rates]]\ncore = ${core}\n`;
  const { run, file, signIn, book } = await openCentre(t, rates(1));
  run("project create Kelp --school arts --department all --owner pia");
  for (const login of ["mo", "mia", "max"]) run(`project add 1 ${login}`);
  const midnight = NOW - (NOW % DAY);
  book({ id: 1, account: "pr_1_general", start: midnight - 5 * DAY, hours: 96, cpus: 40, limit: 6000 });
  run(
    "policy set",
    file(`${rates(1)}[[capacity]]\npartitions = ["standard"]\ncores = 100\nnodes = 2\n`),
    "--from",
    dayOf(NOW - 2 * DAY),
  );
  const admin = await signIn("--role", "admin");
  await shows(admin, `/explore/utilisation?from=${dayOf(NOW - 5 * DAY)}&through=${dayOf(NOW - 2 * DAY)}`, /40\.0%/);
  await shows(admin, "/explore/fairshare?subtree=pr_1_general", /\bmia\b/, /\bmo\b.*?(0\.25|25\.0%)/);

  await admin.goto("/admin/policy");
  await admin.locator("details:has(textarea) summary").click();
  await admin.locator("textarea").fill(rates(2));
  await admin.getByLabel("Takes effect on").fill("2025-01-01");
  await Promise.all([admin.waitForEvent("load"), admin.locator("main form button").last().click()]);
  await shows(admin, null, /applies only until/);

  run("close 2025-03 --override checked");
  await admin.goto("/finance/exports");
  assert.equal(await admin.locator("form[action$=general-ledger]").getByLabel("Through").inputValue(), "2025-03");
  await admin.goto("/admin/accounts");
  await admin.getByText("Open a new account").first().click();
  const opening = admin.locator("form[action='/admin/accounts/new']");
  await opening.getByLabel("Name").fill("science");
  await opening.getByLabel("only groups others").check();
  await Promise.all([admin.waitForEvent("load"), opening.getByRole("button").click()]);
  assert.equal(run("account show science").opened, null);

  const pia = await signIn("--user", "pia", "--expires", "2d");
  await pia.goto("/tokens");
  await pia.getByLabel("Name").fill("laptop");
  await Promise.all([pia.waitForEvent("load"), pia.getByLabel("Name").press("Enter")]);
  await shows(pia, null, /sooner than you chose/);
  await pia.goto("/projects/1");
  await pia.getByText("Change the last day").click();
  await pia.getByLabel("Last day").fill("2020-01-01");
  await press(pia, "Save last day");
  await press(pia, "Confirm");
  await shows(pia, null, /project began on/);
  assert.equal(await pia.getByLabel("Last day").inputValue(), "2020-01-01");
});
