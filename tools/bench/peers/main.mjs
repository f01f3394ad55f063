// One peer in a process of its own. For each message, it does one run and sends back the answer.
const [file, modelUrl, databaseUrl] = process.argv.slice(2);
const { open } = await import(`./${file}.mjs`);
const run = await open({ modelUrl, databaseUrl });

process.on('disconnect', () => process.exit());
process.on('message', ({ id, task }) =>
  run(task).then(
    (answer) => process.send({ id, answer }),
    (error) => process.send({ id, answer: error.stack }),
  ),
);
process.send('ready');
