#!/usr/bin/env node
// A resident handler in Node. It runs as many jobs at once as --concurrency allows.
//
//   queue-work --concurrency=100 --resident -- node handler.js
'use strict';
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');

const JOBS_AT_ONCE = 1000;

/** @typedef {(percent: number, note: string) => void} Progress */

/**
 * Your work goes here; it may be async. Return any result, or throw to fail the attempt.
 * @param {string} name
 * @param {any} data
 * @param {Progress} progress
 */
async function runJob(name, data, progress) {
  if (name === 'greet') console.log(`Hello, ${data.name.trim()}`);
  if (name !== 'render') return undefined;
  for (let page = 0; page < data.pages; page++) {
    progress((100 * page) / data.pages, `page ${page + 1}`);
    await sleep(100);
  }
  return { rendered: data.pages };
}

/** @param {unknown} text */
const oneLine = (text) => String(text).slice(0, 1000).replace(/\s+/g, ' ');

/** @param {(name: string, data: any, progress: Progress) => unknown} run */
function serve(run) {
  const worker = new net.Socket({ fd: 3, allowHalfOpen: true });
  let partialLine = '';
  let answers = '';
  let running = 0;

  // The answers of one turn of the event loop go in one write, so they are settled in one batch.
  function flush() {
    if (answers) worker.write(answers);
    answers = '';
    if (worker.readableEnded && running === 0) worker.end(() => process.exit());
  }

  /** @param {string} answer */
  function say(answer) {
    if (!answers) setImmediate(flush);
    answers += answer;
  }

  /** @param {string} line */
  async function handle(line) {
    const tag = line.slice('{"tag":'.length, line.indexOf(','));
    /** @type {Progress} */
    const progress = (percent, note) => say(`progress ${tag} ${percent} ${oneLine(note)}\n`);
    running++;
    try {
      const { payload } = JSON.parse(line);
      const result = await run(payload.job, payload.data, progress);
      say(result === undefined ? `done ${tag}\n` : `done ${tag} ${JSON.stringify(result)}\n`);
    } catch (error) {
      say(`error ${tag} ${oneLine(error)}\n`);
    }
    running--;
  }

  worker.setEncoding('utf8');
  worker.on('data', (/** @type {string} */ chunk) => {
    const lines = chunk.split('\n');
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? '';
    lines.forEach(handle);
  });
  worker.on('end', flush);
  worker.write(`ready ${JOBS_AT_ONCE}\n`);
}

module.exports = { serve };
if (require.main === module) serve(runJob);
