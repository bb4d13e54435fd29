// Prints the coach's review of one seat in each record's first round, and its hints, as a line of JSON.
// Usage: node coach.js SITE < JOBS, where each line of JOBS is [record, seat, names].

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = process.argv[2];
const engine = (name) => import(pathToFileURL(`${site}/engine/${name}.js`));
const { hint, reviewRound } = await engine("coach");
const { Match } = await engine("match");
const { Network } = await engine("network");
const network = new Network(new Uint8Array(readFileSync(`${site}/weights.safetensors`)).buffer);

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [record, seat, names] = JSON.parse(line);
  const [round] = Match.fromRecord(record).rounds;
  const asked = round.tables.slice(0, round.actions.length).filter((table) => table.turn === seat);
  const hints = asked.map((table) => ({ step: table.step, ...hint(network, table, names) }));
  console.log(JSON.stringify({ mistakes: await reviewRound(network, round, seat, names), hints }));
}
