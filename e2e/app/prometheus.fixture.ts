import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, installProgram } from '@kcm/envtest';

/** Starts a real Prometheus that scrapes a manager, and resolves to a function that answers a query with its series. */
export async function startPrometheus(cluster, { port, token }) {
  const program = await installProgram('prometheus', 'prometheus=2');
  const jobs = ['/metrics', '/metrics/slis'].map((path) => ({
    job_name: path,
    metrics_path: path,
    scheme: 'https',
    bearer_token: token,
    tls_config: { insecure_skip_verify: true },
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  }));
  const config = join(cluster.directory, 'prometheus.yaml');
  writeFileSync(
    config,
    JSON.stringify({ global: { scrape_interval: '2s' }, scrape_configs: jobs }),
  );
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(cluster.directory, 'prometheus')}`,
    `--web.listen-address=${address}`,
  ];
  const child = spawn(program, flags, { stdio: 'ignore' });
  const closed = once(child, 'close');
  cluster.defer(() => (child.kill('SIGKILL'), closed));
  return async (query) => {
    const answer = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await answer.json()).data.result;
  };
}
