// The process that capped.mjs starts.
const [file, name] = process.argv.slice(2);
const action = await (await import(`./${file}`)).CASES[name]();

const [start, before] = [process.cpuUsage(), process.memoryUsage.rss()];
const outcome = {};
try {
  outcome.result = await action();
} catch (error) {
  outcome.error = { name: error.name, code: error.code, message: error.message };
}
const { user, system } = process.cpuUsage(start);
const grown = process.resourceUsage().maxRSS / 2 ** 10 - before / 2 ** 20;
console.log(JSON.stringify({ ...outcome, seconds: (user + system) / 1e6, grown }));
