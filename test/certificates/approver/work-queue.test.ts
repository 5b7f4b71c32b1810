import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { WorkQueue } from '../../../src/certificates/approver/work-queue.js';
import { eventually } from '../../support/processes.js';

describe("the approver's queue", () => {
  let queue, started, controller, running;
  const names = () => started.map(({ name }) => name);
  const finish = async (name, result = 'done') => {
    started.findLast((work) => work.name === name).resolve(result);
    await setImmediate();
  };
  /** The first letter of a name is its requester. */
  const add = async (...added) => {
    for (const name of added) queue.add(name, name[0]);
    await setImmediate();
  };

  beforeEach(() => {
    [queue, started, controller] = [new WorkQueue({ firstRetryMs: 1, longestRetryMs: 1 }), [], new AbortController()];
    running = queue.run((name) => new Promise((resolve) => started.push({ name, resolve })), controller.signal);
  });
  afterEach(() => {
    controller.abort();
    for (const { resolve } of started) resolve('done');
    return running;
  });

  it('gives a flood one worker', async () => {
    await add('a1', 'a2', 'a3', 'a4', 'a5', 'b1');
    expect(names()).to.deep.equal(['a1', 'b1']);
    await finish('a1');
    expect(names()).to.deep.equal(['a1', 'b1', 'a2']);
  });

  it('lets requesters take turns when all workers are busy', async () => {
    await add('a1', 'a2', 'b1', 'b2', 'c1', 'c2', 'd1', 'd2', 'e1');
    for (const name of ['a1', 'b1']) await finish(name);
    expect(names().slice(4)).to.deep.equal(['e1', 'a2']);
  });

  it('repeats a name until it is done, and drops one that was removed', async () => {
    await add('a1', 'a2', 'a3');
    queue.remove('a2');
    await finish('a1', 'retry');
    await finish('a3');
    await eventually(() => expect(names()).to.deep.equal(['a1', 'a3', 'a1']));
  });

  it('works again on a name that was added while it was in hand', async () => {
    await add('a1');
    await add('a1');
    expect(names()).to.deep.equal(['a1']);
    await finish('a1');
    expect(names()).to.deep.equal(['a1', 'a1']);
  });
});
