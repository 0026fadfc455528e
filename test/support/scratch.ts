import { onTestFinished } from 'vitest';
import { scratchDirectory } from '../harness/servers.ts';

/** An empty directory, which goes when the test ends. */
export async function scratch() {
  const { path, remove } = await scratchDirectory('test');
  onTestFinished(remove);
  return path;
}
