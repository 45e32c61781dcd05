// Runs graph models on TensorFlow.js's CPU back end, for scripts/tfjs/runner.py.
// Each line of input is {model, runs: [{key: tensor}], outputs: [key]}, and gets one line in answer:
// {runs: [[tensor]]} or {error}. A tensor is {dtype, shape, data}, with its bytes or its strings in base64.
const fs = require('fs');
const path = require('path');
const readline = require('readline');

console.log = console.warn = () => {};
const tf = require('@tensorflow/tfjs');

const ARRAYS = {float32: Float32Array, int32: Int32Array, bool: Uint8Array};

function load(file) {
  const json = JSON.parse(fs.readFileSync(file, 'utf8'));
  const shards = json.weightsManifest.flatMap((group) => group.paths);
  const bytes = Buffer.concat(shards.map((name) => fs.readFileSync(path.join(path.dirname(file), name))));
  return tf.loadGraphModelSync([json, new Uint8Array(bytes).buffer]);
}

function decode({dtype, shape, data}) {
  const bytes = (text) => new Uint8Array(Buffer.from(text, 'base64'));
  return tf.tensor(dtype === 'string' ? data.map(bytes) : new ARRAYS[dtype](bytes(data).buffer), shape, dtype);
}

async function encode(tensor) {
  const base64 = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength).toString('base64');
  const {dtype, shape} = tensor;
  const data = dtype === 'string' ? (await tensor.bytes()).map(base64) : base64(ARRAYS[dtype].from(await tensor.data()));
  return {dtype, shape, data};
}

async function answer(request) {
  const model = load(request.model);
  const runs = [];
  for (const feeds of request.runs) {
    const inputs = Object.fromEntries(Object.entries(feeds).map(([key, tensor]) => [key, decode(tensor)]));
    const results = [].concat(await model.executeAsync(inputs, request.outputs));
    runs.push(await Promise.all(results.map(encode)));
    tf.dispose(inputs);
  }
  model.dispose();
  return {runs};
}

async function main() {
  process.on('unhandledRejection', () => {});  // A run that has failed may leave others of its ops to fail too.
  await tf.setBackend('cpu');
  for await (const line of readline.createInterface({input: process.stdin})) {
    const reply = await answer(JSON.parse(line)).catch((error) => ({error: String(error.message)}));
    process.stdout.write(JSON.stringify(reply) + '\n');
  }
}

main();
