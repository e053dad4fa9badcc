// Loaded beside probe.js. On SIGUSR2 it prints the longest delay of the event loop since the last one.
let [last, longest] = [undefined, 0];
setInterval(() => {
  const now = performance.now();
  longest = Math.max(longest, now - (last ?? now));
  last = now;
}, 5).unref();

process.prependListener('SIGUSR2', () => {
  process.stderr.write(`delay ${longest}\n`);
  // The collection that the other probe forces is not counted.
  [last, longest] = [undefined, 0];
});
