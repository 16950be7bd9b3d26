// Text from a document reaches the page only as `textContent`, never as markup.
// The server cuts the excerpts, because its offsets count code points and JavaScript's count UTF-16 units.

const TOP_K = 3;
const LEAST_OTHER_SCORE = 0.05; // weaker runners-up are noise
const WRAP = /\r?\n(?!\s*([-*•|]|\d+[.)])\s)/g; // a line break that starts no list item or table row
const unwrapped = (text) => text.replace(WRAP, " ");
const byId = (id) => document.getElementById(id);

let token = sessionStorage.getItem("token");
let pending = new AbortController();

class Locked extends Error {}

async function call(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) throw new Locked(token ? "That token is wrong." : "");
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server failed with status ${response.status}.`);
}

function showProblem(error) {
  byId("problem").textContent = error.message;
  byId("results").replaceChildren();
  if (error instanceof Locked) {
    byId("ask").hidden = true;
    byId("unlock").hidden = false;
    byId("token").select();
    byId("token").focus();
  }
}

async function open() {
  const { files } = await call("status");
  byId("problem").textContent = "";
  byId("unlock").hidden = true;
  byId("ask").hidden = false;
  byId("sources").hidden = files === null;
  if (files === null) byId("from-passage").checked = true;
  else byId("files").textContent = `(${files.toLocaleString("en")} ${files === 1 ? "file" : "files"})`;
  showSource();
  byId(byId("from-passage").checked ? "context" : "question").focus();
}

function showSource() {
  const pasted = byId("from-passage").checked;
  byId("passage").hidden = !pasted;
  byId("context").required = pasted;
}

function clearResults() {
  pending.abort(); // a late reply must not show under a newer question
  pending = new AbortController();
  byId("problem").textContent = "";
  byId("results").replaceChildren();
}

async function ask() {
  clearResults();
  const { signal } = pending;
  const pasted = byId("from-passage").checked;
  const asked = { question: byId("question").value, top_k: TOP_K };
  if (pasted) asked.context = byId("context").value;
  byId("results").append(element("p", "Reading…", "hint"));
  try {
    const reply = await call("answer", { method: "POST", body: JSON.stringify(asked), signal });
    byId("results").replaceChildren(...(reply.answers[0].text ? found(reply) : notFound(reply, pasted)));
    byId("results").firstChild.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (!signal.aborted) showProblem(error);
  }
}

function found({ answers, excerpts }) {
  const best = card(answers[0], excerpts.answers[0]);
  best.classList.add("best");
  const others = answers.flatMap((answer, rank) =>
    rank > 0 && answer.text && answer.score >= LEAST_OTHER_SCORE ? [card(answer, excerpts.answers[rank])] : [],
  );
  const more = element("details", "");
  more.append(element("summary", `Less likely answers (${others.length})`), ...others);
  more.hidden = others.length === 0;
  return [element("h2", "Answer"), best, more];
}

function notFound({ closest, excerpts }, pasted) {
  const notice = element("div", "", "none");
  notice.append(
    element("h2", "No answer"),
    element("p", `Nothing in the ${pasted ? "passage" : "folder"} seems to answer this question.`),
  );
  return closest ? [notice, element("h2", "Closest match"), card(closest, excerpts.closest)] : [notice];
}

function card(answer, excerpt) {
  const article = byId("answer").content.firstElementChild.cloneNode(true);
  const texts = {
    ".text": answer.text,
    ".score": `score ${answer.score.toFixed(2)}`,
    ".before": unwrapped(excerpt.before),
    mark: unwrapped(answer.text),
    ".after": unwrapped(excerpt.after),
  };
  for (const [selector, text] of Object.entries(texts)) article.querySelector(selector).textContent = text;
  const place = [answer.file, answer.page && `page ${answer.page}`, answer.section].filter(Boolean);
  article.querySelector(".place").append(...place.map((part) => element("bdi", part)));
  return article;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});

byId("sources").addEventListener("change", () => {
  showSource();
  clearResults();
});

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  open().then(() => sessionStorage.setItem("token", token), showProblem);
});

open().catch(showProblem);
