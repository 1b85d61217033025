// Puts the page together, and keeps it up to date.

import { call, hasToken, poll, useToken } from "./api.js";
import { showButtons } from "./buttons.js";
import { isBusy, workButtons } from "./controls.js";
import { $, count, legendItems, percent, write } from "./dom.js";
import { showFacts } from "./facts.js";
import { lastResult, refreshHistory } from "./history.js";
import { failedTrial, refreshLearning, showPolicyButtons } from "./learning.js";
import { NavigateView } from "./navigate.js";
import { order, reviewMessage, stop } from "./orders.js";
import { SweepView } from "./sweep.js";
import { Viewport } from "./viewport.js";

const ASK_FOR_TOKEN = "Open the address that the controller printed when it started, or paste its token here.";
const viewport = new Viewport();
let view = null;
let latest = null;
let silence = null; // the error, while there is no contact

const hasEnded = () => latest?.status.state === "shut_down";
const isLive = () => latest && !silence && !hasEnded();

function tell(element, text, kind = "") {
  write(element, text ?? "");
  element.className = kind;
}

function showHead(doing, kind, [detail, detailKind] = [], [trouble, troubleKind] = []) {
  tell($("#doing"), doing, kind);
  tell($("#detail"), detail, detailKind);
  tell($("#trouble"), trouble, troubleKind);
  document.title = `${kind === "bad" ? "⚠ " : ""}${doing} · ${latest?.name ?? "Trundle"}`;
}

function progressInWords({ progress, swept_m2, activity, open_verbs, in_control }) {
  const targets = open_verbs.filter((it) => it === "goto").length;
  const cleaning = swept_m2 !== undefined && open_verbs.includes("start");
  const parts = [
    progress != null &&
      (cleaning || activity === "driving") &&
      `${percent(progress)} ${cleaning ? "done" : "of the way"}`,
    cleaning && `${swept_m2.toFixed(1)} m² swept`,
    targets && `${count(targets, "target")} to go`,
    in_control && `steered by ${in_control}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function showStatus({ status, says, name }) {
  const busy = isBusy(status);
  const result = lastResult(busy);
  const detail = busy ? [progressInWords(status)] : (result ?? [name]);
  const notice = says.trouble ? [says.trouble, "bad"] : [says.waiting ?? failedTrial(), "warn"];
  showHead(says.doing, says.trouble ? "bad" : "", detail, notice);
  Object.assign($("#progress"), { hidden: !detail[0].includes("%") || !busy, value: status.progress ?? 0 });
  $("#battery").hidden = status.battery === null || hasEnded();
  $("#battery meter").value = status.battery ?? 0;
  write($("#battery span"), percent(status.battery ?? 0));
}

function showSilence() {
  const locked = silence.status === 401;
  if (hasEnded() && !locked) return showStatus(latest);
  write($("#login-words"), `${hasToken() ? "That token is wrong, or is from an earlier run. " : ""}${ASK_FOR_TOKEN}`);
  if (locked) showHead(hasToken() ? "Wrong token" : "Locked", "warn");
  else
    showHead(
      "No contact",
      "bad",
      [latest && `Last heard: ${latest.says.doing.toLowerCase()}`],
      [silence.message, "bad"],
    );
  $("#battery").hidden = $("#progress").hidden = true;
}

function showPrompt({ hint, buttons, names = false }) {
  const field = $("#name");
  write($("#hint"), hint);
  showButtons($("#buttons"), buttons);
  if (field.hidden !== names) return;
  Object.assign(field, { hidden: !names, value: "", placeholder: "Name" });
  if (names && view instanceof SweepView) field.focus();
}

function show() {
  document.body.classList.toggle("stale", !isLive());
  $("#login").hidden = silence?.status !== 401;
  if (silence) showSilence();
  else if (latest) showStatus(latest);
  if (!latest) return;
  view?.show(latest);
  showFacts(latest);
  const absent = !isLive() && (hasEnded() ? "The controller has ended." : "The page has no contact with the robot.");
  const start = { label: "Start", urgent: true, run: () => order("start") };
  const prompt = view?.prompt() ?? { hint: "", buttons: workButtons(latest.status, start) };
  showPrompt(
    absent ? { ...prompt, hint: absent, buttons: prompt.buttons.map((it) => it && { ...it, why: absent }) } : prompt,
  );
  showPolicyButtons(
    absent || (isBusy(latest.status) && "The policy changes only at rest. Press STOP first."),
    latest.name,
  );
  $("[data-panel=learning]").hidden = !latest.has_table;
}

function chooseView({ floor, status }) {
  const View = floor ? SweepView : status.job === "navigate" && NavigateView;
  if (!View || view instanceof View) return;
  view = new View(viewport);
  $("#key").replaceChildren(...legendItems(view.key));
}

async function refreshStatus() {
  try {
    [latest, silence] = [await call("status?page"), null];
    chooseView(latest);
  } catch (error) {
    silence = error;
  }
  reviewMessage(silence ? null : latest);
  show();
}

function openPanel(chosen) {
  for (const tab of document.querySelectorAll("[data-panel]")) {
    tab.ariaPressed = tab === chosen;
    $(`#${tab.dataset.panel}`).hidden = tab !== chosen;
  }
}

$("#stop").onclick = stop;
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop());
addEventListener("changed", () => requestAnimationFrame(show));
viewport.onTap = (pointer, mark) => isLive() && view?.tap(pointer, mark);
$("#actions").onsubmit = (event) => event.preventDefault();
$("#name").oninput = show;
$("#sheet nav").onclick = ({ target }) => target.dataset.panel && openPanel(target);
$("#more").onclick = ({ target }) => {
  const open = target.ariaExpanded !== "true";
  Object.assign(target, { ariaExpanded: open, textContent: open ? "Map" : "More" });
};
$("#login").onsubmit = (event) => {
  event.preventDefault();
  useToken($("#token").value.trim().split("#token=").pop());
  $("#token").value = "";
};

await refreshStatus();
poll(100, async () => silence || refreshStatus(), { whileHidden: true });
poll(700, async () => silence && refreshStatus(), { whileHidden: true });
poll(400, async () => silence || view?.refresh());
poll(500, async () => silence || refreshHistory(), { whileHidden: true });
poll(1500, async () => silence || (latest.has_table && refreshLearning()));
