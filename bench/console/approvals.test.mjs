import assert from "node:assert/strict";
import { after, test } from "node:test";
import { axe, desktop, hostile, phone, shot, start, until } from "./rig.mjs";
import { checkout, held, pay } from "./shop.mjs";

const rig = await start({ pages: { "/plain": checkout("Checkout", "Pay now", "two lamps"), "/hostile": checkout(hostile, `Pay ${hostile}`, `${hostile}\u202e01`) } });
after(rig.stop);
const [wide, narrow] = await Promise.all([rig.open("approvals", desktop), rig.open("approvals", phone)]);
const button = (page, name) => page.getByRole("button", { name, exact: true });
const question = (page, id) => page.getByRole("article", { name: `Question ${id}` });
const resume = (id) => rig.brain("do", "runtime://approval/resume", `id=${id}`);

test("a step runs only once it is approved, on a phone", async () => {
  await narrow.getByText("All clear").waitFor();
  await shot(narrow, "approvals-empty");
  const id = await pay(rig, "/plain");
  await question(narrow, id).getByRole("img").waitFor();
  assert.match(await question(narrow, id).innerText(), /May pay[^]*1\d:\d\d left[^]*Pay now[^]*127\.0\.0\.1[^]*two lamps[^]*local/);
  await until(async () => (await narrow.title()) === "(1) Approvals · Limbic console");
  await button(narrow, "Approve").tap({ trial: true });
  assert.deepEqual(await axe(narrow), []);
  await shot(narrow, "approvals");
  await assert.rejects(resume(id), { code: 4 });
  assert.deepEqual(rig.site.posts, []);

  await button(narrow, "Approve").tap();
  await narrow.getByText("Approved. It runs").waitFor();
  await resume(id);
  assert.deepEqual(rig.site.posts.splice(0), [{ path: "/paid", body: "note=two+lamps" }]);
  await wide.getByText("No longer waiting").waitFor();
  await until(async () => (await narrow.title()) === "Approvals · Limbic console");
});

test("a page's words stay text, no question takes another's place, and a denied step never runs", async () => {
  const first = await pay(rig, "/plain", "other");
  const second = await pay(rig, "/hostile");
  await wide.getByText("2 steps wait").waitFor();
  await button(wide, "Next question").click();
  await question(wide, first).waitFor();
  await rig.brain("deny", first);
  await question(wide, first).getByText("No longer waiting").waitFor();
  assert.equal(await button(wide, "Approve").count(), 0);

  // The press that follows in the same instant was not meant for the new question.
  await button(wide, "Next question").evaluate((next) => {
    next.click();
    next.ownerDocument.querySelector("footer .primary").click();
  });
  const text = await question(wide, second).innerText();
  assert.equal(text.split("<img src=x id=pwned onerror=alert(1)>").length - 1, 3, text); // its name, its value, and the words beside it
  assert.ok(!text.includes("\u202e"), text);
  assert.equal(await wide.locator("#pwned").count(), 0);
  await button(wide, "Deny").click({ trial: true });
  assert.deepEqual(JSON.parse(await rig.brain("approve", "--json")).map((q) => q.state), ["asked"]);
  assert.deepEqual(await axe(wide), []);
  await shot(wide, "approvals");

  await button(wide, "Deny").press("Enter");
  await wide.getByText("Denied. It will not run.").waitFor();
  await assert.rejects(resume(second), { stdout: /denied/ });
  assert.deepEqual(rig.site.posts, []);
});

test("a hand-off leads to its screen, and Done answers it", async () => {
  const id = await held(rig, "browser://page/handoff", "text=Solve the puzzle");
  await narrow.getByLabel("Open questions").getByText(id).waitFor(); // until then, the next may be one that has just been answered
  await button(narrow, "Next question").tap();
  assert.equal(await question(narrow, id).getByRole("link", { name: "Open the screen" }).getAttribute("href"), "#/live?limb=local&surface=browser&session=default");
  await shot(narrow, "handoff");
  await button(narrow, "Done").tap();
  await narrow.getByText("Approved. It runs").waitFor();
  assert.match(await resume(id), /status: ok/);
});

test("no page had an error or asked another host", () => assert.deepEqual(rig.problems, []));
