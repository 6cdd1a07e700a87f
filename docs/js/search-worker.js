// Stands in for Material's search worker, which would build its index as every page loads, and
// so hold Python back. The real one, named after the ?, is started by the first search.
const [SETUP, READY, RESULT] = [0, 1, 3];

/** The site's spelling of words that people search for in another. */
const SPELLINGS = new Map([
  ["warmup", "warm-up"],
  ["bf16", "bfloat16"],
  ["qknorm", "qk-norm"],
  ["zloss", "z-loss"],
  ["optimizer", "optimiser"],
  ["β₂", "beta2"],
]);
const respelled = (/** @type {string} */ query) =>
  query.replace(/\S+/g, (word) => SPELLINGS.get(word.toLowerCase()) ?? word);

/** @type {unknown} */
let setup;
/** @type {Promise<Worker> | undefined} */
let searcher;

/** @returns {Promise<Worker>} */
function start() {
  const worker = new Worker(new URL(`../../../${location.search.slice(1)}`, location.href));
  worker.postMessage(setup);
  return new Promise((resolve) => {
    worker.onmessage = ({ data }) => (data.type === READY ? resolve(worker) : postMessage(data));
  });
}

addEventListener("message", async ({ data: message }) => {
  if (message.type === SETUP) {
    setup = message;
    postMessage({ type: READY });
  } else if (message.data || searcher) {
    searcher ??= start();
    (await searcher).postMessage({ ...message, data: respelled(message.data) });
  } else postMessage({ type: RESULT, data: { items: [] } });
});
