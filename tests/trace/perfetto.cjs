// Loads traces into Perfetto's trace processor, and fails unless it sees all that each file holds.
//
// usage: node perfetto.cjs FOLDER_OF_PERFETTOS_WEB_UI TRACE...
"use strict";
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

// From Perfetto's trace_processor.proto.
const METHOD = { append: 1, finalize: 2, query: 3, reset: 11 };
const RPC = { seq: 1, request: 2, fatalError: 5, traceData: 101, queryArgs: 103, queryResult: 203 };
const RESULT = { error: 2, batch: 3 };
const STRING_CELLS = 5;
const ONLY_FIELD = 1;

/** @type {(value: number) => number[]} */
const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);

/** @type {(number: number, value: number | Buffer) => Buffer} */
const field = (number, value) =>
  typeof value === "number"
    ? Buffer.from([...varint(number << 3), ...varint(value)])
    : Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(value.length)]), value]);

/**
 * The values of a protobuf message's length-delimited field.
 * @type {(message: Buffer, number: number) => Buffer[]}
 */
function valuesOf(message, number) {
  const values = [];
  let at = 0;
  /** @type {() => number} */
  const next = () => (message[at] < 128 ? message[at++] : (message[at++] & 127) + 128 * next());
  while (at < message.length) {
    const [tag, length] = [next(), next()];
    if ((tag & 7) !== 2) continue;
    if (tag >> 3 === number) values.push(message.subarray(at, at + length));
    at += length;
  }
  return values;
}

/**
 * The engine is built as a web worker. This gives it the little of a browser that it uses.
 * @type {(folder: string) => Promise<(method: number, argument?: Buffer) => Buffer[]>}
 */
async function startEngine(folder) {
  const wasm = () => new Uint8Array(fs.readFileSync(path.join(folder, asked))).buffer;
  let asked = "";
  /** @type {any} */
  const worker = vm.createContext({
    console, performance, setTimeout, TextDecoder, URL, crypto,
    location: { href: "file:///" },
    importScripts: () => {},
    WorkerGlobalScope: Object,
    XMLHttpRequest: class {
      status = 200;
      response = new ArrayBuffer(0);
      open = (/** @type {string} */ _, /** @type {string} */ url) => (asked = path.basename(url));
      send = () => (this.response = wasm());
    },
  });
  worker.self = worker;
  vm.runInContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

  /** @type {Buffer[]} */
  const received = [];
  /** @type {any} */
  const port = { postMessage: (/** @type {Uint8Array} */ data) => received.push(Buffer.from(data)) };
  worker.onmessage({ data: port });
  await new Promise((started) => setImmediate(started));

  const WorkerBytes = vm.runInContext("Uint8Array", worker);
  let seq = 0;
  return (method, argument = Buffer.alloc(0)) => {
    const rpc = Buffer.concat([field(RPC.seq, seq++), field(RPC.request, method), argument]);
    port.onmessage({ data: new WorkerBytes(field(ONLY_FIELD, rpc)) });
    const replies = valuesOf(Buffer.concat(received.splice(0)), ONLY_FIELD);
    assert.deepEqual(replies.flatMap((reply) => valuesOf(reply, RPC.fatalError)).map(String), []);
    return replies;
  };
}

/**
 * What a viewer must show of a file, in the form of the queries' answers.
 * @type {(events: any[]) => {slices: string[], arrows: string[], counters: string[]}}
 */
function expectations(events) {
  const nanos = (/** @type {number} */ micros) => Math.round(micros * 1e3);
  const ofPhase = (/** @type {string} */ phases) => events.filter(({ ph }) => phases.includes(ph));
  // A future shares its ID with its children, so its end is known only by coming next.
  const ends = new Map(events.flatMap((it, at) => (it.ph === "e" ? [[events[at - 1], nanos(it.ts)]] : [])));
  const describe = (/** @type {any} */ event) => {
    const start = nanos(event.ts);
    const length = event.ph === "b" ? Number(ends.get(event)) - start : nanos(event.dur ?? 0);
    return `${event.name} ${start} ${length}`;
  };
  const launches = new Map(events.filter((it) => it.flow_out).map((it) => [it.bind_id, describe(it)]));
  return {
    slices: ofPhase("Xbi").map(describe),
    arrows: events.filter((it) => it.flow_in).map((it) => `${launches.get(it.bind_id)} > ${describe(it)}`),
    counters: ofPhase("C").map((event) => `${nanos(event.ts)}`),
  };
}

async function main() {
  const [folder, ...traces] = process.argv.slice(2);
  const call = await startEngine(folder);
  /** The rows of a query that selects one string. */
  const ask = (/** @type {string} */ sql) => {
    const replies = call(METHOD.query, field(RPC.queryArgs, field(ONLY_FIELD, Buffer.from(sql))));
    const results = replies.flatMap((reply) => valuesOf(reply, RPC.queryResult));
    assert.deepEqual(results.flatMap((result) => valuesOf(result, RESULT.error)).map(String), []);
    const batches = results.flatMap((result) => valuesOf(result, RESULT.batch));
    const cells = Buffer.concat(batches.flatMap((batch) => valuesOf(batch, STRING_CELLS)));
    return cells.toString().split("\0").slice(0, -1).sort();
  };
  const row = (/** @type {string} */ of) => `${of}.name || ' ' || ${of}.ts || ' ' || ${of}.dur`;

  let [slices, arrows] = [0, 0];
  for (const trace of traces) {
    const data = fs.readFileSync(trace);
    const expected = expectations(JSON.parse(data.toString()).traceEvents);
    console.log(`${path.basename(trace)}: ${expected.slices.length} slices, ${expected.arrows.length} arrows`);
    call(METHOD.reset);
    call(METHOD.append, field(RPC.traceData, data));
    call(METHOD.finalize);
    const problems = "select name || ' ' || value from stats where severity != 'info' and value > 0";
    assert.deepEqual(ask(problems), []);
    assert.deepEqual(ask(`select ${row("slice")} from slice`), expected.slices.sort());
    const flows = "flow join slice a on a.id = slice_out join slice b on b.id = slice_in";
    assert.deepEqual(ask(`select ${row("a")} || ' > ' || ${row("b")} from ${flows}`), expected.arrows.sort());
    assert.deepEqual(ask("select ts || '' from counter"), expected.counters.sort());
    slices += expected.slices.length;
    arrows += expected.arrows.length;
  }
  assert(slices > 0 && arrows > 0, "there was nothing to check");
}

main();
