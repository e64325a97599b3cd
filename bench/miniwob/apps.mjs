// Solvers for the small applications: mail, a feed, shops, a search engine and a contact book.
import { complete, pickDate } from "./widgets.mjs";

const minutes = (text) => text.match(/(\d+)h (\d+)m/).slice(1).reduce((hours, rest) => hours * 60 + Number(rest));

/** Books the offer that the instruction asks for. Each has a duration, then a button with its price. */
function bookBest(p) {
  const [measure] = p.asks(/(cheapest|most expensive|shortest|longest)/), durations = p.all(undefined, /\d+h \d+m/);
  const offers = p.all("button", /\$\d/).map((button, i) => ({
    button, size: /shortest|longest/.test(measure) ? minutes(durations[i].name) : Number(button.name.match(/\$(\d+)/)[1]),
  })).sort((a, b) => a.size - b.size);
  return p.click(offers.at(/cheapest|shortest/.test(measure) ? 0 : -1).button);
}

async function bookFlight(p) {
  const [from, to] = p.asks(/from: (.*) to: (.*) on /);
  for (const [label, place] of [[/^From/, from], [/^To/, to]]) {
    await complete(p, p.one("textbox", label), place, (name) => (/^[A-Z]{3}$/.test(place) ? name.includes(`(${place})`) : name.startsWith(place)));
  }
  await pickDate(p, p.one("textbox", /Date/));
  await p.open(p.one("button", "Search"));
  await bookBest(p);
}

async function mail(p) {
  const sender = p.one("text", p.asks(/email by (\S+)/)[0]), [recipient] = p.task.match(/(?<=that email to )[^.]+/) ?? [];
  const [reply] = p.quoted;
  if (p.all("text", sender.name).length > 1) p.guessed = `several e-mails are from ${sender.name}`;
  if (!reply && !recipient) return p.click(p.icons(p.asks(/the (trash|star) icon/)[0], p.after(sender))[0]);
  await p.open(p.seen[p.seen.indexOf(sender) - 1]);
  await p.open(p.icons(reply ? "reply" : "forward")[0]);
  await p.type(p.all("textbox").find((field) => !field.value), reply ?? recipient);
  await p.click(p.icons("send")[0]);
}

const postsBy = (p) => p.all("text", new RegExp(`${p.asks(/(@\w+)/)[0]}\\b`));

async function markPosts(p) {
  const count = p.task.match(/on (\d+) post/)?.[1];
  for (const post of postsBy(p).slice(0, count)) await p.click(p.icons(p.quoted[0], p.after(post))[0]);
  await p.submit();
}

export default {
  "book-flight": bookFlight,
  "book-flight-nodelay": bookFlight,
  "buy-ticket": bookBest,
  "email-inbox": mail,
  "email-inbox-delete": mail,
  "email-inbox-forward": mail,
  "email-inbox-important": mail,
  "email-inbox-noscroll": mail,
  "email-inbox-reply": mail,
  "email-inbox-star-reply": mail,
  "social-media-all": markPosts,
  "social-media-some": markPosts,

  async "social-media"(p) {
    const [action] = p.quoted, controls = p.after(postsBy(p)[0]).filter((element) => element.ref);
    const [icon] = p.icons(action, controls.slice(0, 4));
    if (icon) return p.click(icon);
    const menu = await p.click(p.icons("more", controls)[0]);
    await p.click(menu.find((item) => item.name.startsWith(action)));
  },
  async "search-engine"(p) {
    let [position] = p.asks(/the (\d+)\w+ search result/);
    await p.type(p.one("textbox"), p.quoted[0]);
    await p.open(p.one("button", "Search"));
    const results = () => p.all("link", /[a-z]/i);
    while (position > results().length) {
      position -= results().length;
      await p.open(p.one("link", ">"));
    }
    await p.click(results()[position - 1]);
  },
  async "phone-book"(p) {
    const [person, detail] = p.asks(/^Find (.*) in the contact book and click on their (phone|email|address)/);
    while (p.one("heading").name !== person) await p.open(p.one("link", ">"));
    await p.click(p.after(p.one("text", new RegExp(`^${detail}:`, "i")))[0]);
  },
  async "order-food"(p) {
    const [dishes, count, diet] = p.asks(/each item: (.*)|Order (\d+) items that are (.*)/);
    const order = dishes?.split(", ").map((dish) => p.one("text", dish)) ?? Array(Number(count)).fill(p.one("image", diet));
    for (const dish of order) await p.click(p.one("clickable", "+", p.after(dish)));
    await p.submit("Order!");
  },
};
