// BullMQ, bee-queue and groupmq, each set up as its documentation advises for speed.
//
//   node-peer.js PEER work CONCURRENCY QUEUE...
//   node-peer.js PEER add DELAY-MS QUEUE FILE [QUEUE FILE]...    prints the seconds that it took
//   node-peer.js PEER add-each CALLERS QUEUE FILE                the same, a call for each job
//   node-peer.js PEER trickle DELAY-MS QUEUE FILE GAP-MS         notes each push in the ledger
'use strict';
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { note, countJob } = require('./counting.js');

const JOBS_PER_BULK = 1000;
const BULKS_IN_FLIGHT = 4;
const url = new URL(String(process.env.REDIS_URL));
const address = { host: url.hostname, port: Number(url.port) };
const mode = process.env.BENCH_MODE;
const mayFail = 'BENCH_FAIL_ONCE' in process.env;

const PEERS = {
  // Finished jobs are removed at once, and nothing listens for events.
  bullmq() {
    const { FlowProducer, Queue, Worker } = require('bullmq');
    return {
      work(name, concurrency) {
        new Worker(name, (job) => countJob(job.data), { connection: address, concurrency });
      },
      async producer(name, delay) {
        const opts = { removeOnComplete: true };
        if (delay) opts.delay = delay;
        if (mayFail) opts.attempts = 2;
        const queue = new Queue(name, { connection: address });
        await queue.waitUntilReady();
        if (mode === 'flow') {
          // Each bulk is the children of a parent, which waits on a queue of its own.
          const flows = new FlowProducer({ connection: address });
          await flows.waitUntilReady();
          const child = (data) => ({ name: 'noop', queueName: name, data, opts });
          const flow = (rows) => ({ name: 'then', queueName: 'parents', children: rows.map(child) });
          return { addBulk: (rows) => flows.add(flow(rows)) };
        }
        const job = (data) => ({
          name: 'noop',
          data,
          opts: mode === 'deduplicated' ? { ...opts, deduplication: { id: data.ref } } : opts,
        });
        return {
          add: (data) => queue.add('noop', data, opts),
          addBulk: (rows) => queue.addBulk(rows.map(job)),
        };
      },
    };
  },

  // Events and the local store of jobs are off, and finished jobs are removed at once.
  'bee-queue'() {
    const Queue = require('bee-queue');
    const lean = { redis: address, getEvents: false, sendEvents: false, storeJobs: false };
    return {
      work(name, concurrency) {
        const activateDelayedJobs = 'BENCH_DELAYED' in process.env;
        const settings = { removeOnSuccess: true, activateDelayedJobs, delayedDebounce: 0 };
        new Queue(name, { ...lean, ...settings }).process(concurrency, (job) => countJob(job.data));
      },
      async producer(name, delay) {
        const queue = await new Queue(name, { ...lean, isWorker: false }).ready();
        const create = (data) => {
          const job = queue.createJob(data);
          if (delay) job.delayUntil(Date.now() + delay);
          return mayFail ? job.retries(1) : job;
        };
        return {
          add: (data) => create(data).save(),
          addBulk: (rows) => queue.saveAll(rows.map(create)),
        };
      },
    };
  },

  // By default it keeps no finished jobs, and has no window for ordering. Adds go in batches.
  groupmq() {
    const { Queue, Worker } = require('groupmq');
    const Redis = require('ioredis');
    const open = (namespace, more) => new Queue({ redis: new Redis(address), namespace, ...more });
    return {
      work(name, concurrency) {
        new Worker({ queue: open(name), concurrency, handler: (job) => countJob(job.data) }).run();
      },
      async producer(name) {
        const queue = open(name, { autoBatch: { size: 100 } });
        const add = (data) => queue.add({ groupId: String(data.user), data });
        return { add, addBulk: (rows) => Promise.all(rows.map(add)) };
      },
    };
  },
};

function readRows(file) {
  return fs.readFileSync(file, 'utf8').trimEnd().split('\n').map((line) => JSON.parse(line));
}

// Several bulks are in flight, so that Node builds one while Redis stores another.
async function addAll(producer, rows) {
  let next = 0;
  async function sendBulks() {
    while (next < rows.length) await producer.addBulk(rows.slice(next, (next += JOBS_PER_BULK)));
  }
  await Promise.all(Array.from({ length: BULKS_IN_FLIGHT }, sendBulks));
}

const COMMANDS = {
  work(peer, concurrency, ...queues) {
    process.on('SIGTERM', () => process.exit());
    for (const queue of queues) peer.work(queue, Math.ceil(concurrency / queues.length));
  },

  async add(peer, delayMs, ...queuesAndFiles) {
    let milliseconds = 0;
    for (let i = 0; i < queuesAndFiles.length; i += 2) {
      const producer = await peer.producer(queuesAndFiles[i], Number(delayMs));
      const rows = readRows(queuesAndFiles[i + 1]);
      const start = performance.now();
      await addAll(producer, rows);
      milliseconds += performance.now() - start;
    }
    console.log(milliseconds / 1000);
    process.exit();
  },

  async 'add-each'(peer, callers, queue, file) {
    const producer = await peer.producer(queue, 0);
    const rows = readRows(file).values();
    const start = performance.now();
    await Promise.all(Array.from({ length: Number(callers) }, async () => {
      for (const data of rows) await producer.add(data);
    }));
    console.log((performance.now() - start) / 1000);
    process.exit();
  },

  async trickle(peer, delayMs, queue, file, gapMs) {
    const producer = await peer.producer(queue, Number(delayMs));
    for (const data of readRows(file)) {
      await sleep(Number(gapMs));
      note(data);
      await producer.add(data);
    }
    process.exit();
  },
};

const [peerName, command, ...operands] = process.argv.slice(2);
COMMANDS[command](PEERS[peerName](), ...operands);
