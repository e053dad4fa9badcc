// Asks each URL again as soon as it has answered, in a process of its own so as not to delay the timed calls.
import { get } from 'node:http';

for (const url of process.argv.slice(2)) {
  const ask = () => {
    const began = performance.now();
    get(url, (response) => {
      if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode}`);
      response.resume().on('end', () => {
        console.log(`${new URL(url).pathname} ${performance.now() - began}`);
        ask();
      });
    });
  };
  ask();
}
