// Replays records in the browser's engine, and prints what it makes of each as a line of JSON.
// Usage: node replay.js SITE RECORDS STRIDE. The network is asked at every STRIDEth position.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { observe } from "./observation.js";

const [site, records, stride] = process.argv.slice(2);
const engine = (name) => import(pathToFileURL(`${site}/engine/${name}.js`));
const { neuralAction, ruleAction } = await engine("bots");
const { PERSONALITIES } = await engine("constants");
const { habitsOf } = await engine("habits");
const { CallJudgement } = await engine("judgement");
const { latest, Match } = await engine("match");
const { Network } = await engine("network");
const { SEATS } = await engine("table");
const network = new Network(new Uint8Array(readFileSync(`${site}/weights.safetensors`)).buffer);

function digest(tables) {
  const hash = createHash("sha1");
  for (const seen of tables.flatMap((table) => SEATS.map((seat) => observe(table, seat)))) {
    hash.update(seen.observation).update(seen.action_mask);
  }
  return hash.digest("hex");
}

function report(match, number) {
  const boldness = PERSONALITIES[["pasang", "maya", "kiran"][number % 3]];
  const tables = match.rounds.flatMap((round) => round.tables.slice(0, -1));
  const asked = tables.filter((_, n) => n % stride === number % stride);
  return {
    record: match.toRecord(),
    over: match.over,
    winners: match.table.leaders,
    totals: match.rounds.map((round) => latest(round).totals),
    seen: digest([...tables, match.table]),
    easy: tables.map((table) => ruleAction("easy", table, boldness)),
    normal: tables.map((table) => ruleAction("normal", table, boldness)),
    outputs: asked.map((table) => network.judge(table.view())),
    habits: habitsOf(tables.at(-1).view()),
    hard: asked.slice(0, 3).map((table) => neuralAction(network, table, boldness)),
    lastCalls: match.rounds
      .at(-1)
      .tables.slice(0, 4)
      .map((table) => neuralAction(network, table, 0)),
    worths: match.rounds
      .at(-1)
      .tables.slice(0, 4)
      .map((table) => new CallJudgement(table.view(), network).prospects.map(({ action, worth }) => [action, worth])),
  };
}

for (const [number, line] of readFileSync(records, "utf8").trim().split("\n").entries()) {
  let match;
  try {
    match = Match.fromRecord(JSON.parse(line));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
    continue;
  }
  console.log(JSON.stringify(report(match, number)));
}
