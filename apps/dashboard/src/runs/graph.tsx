import type { RunView, TaskView } from '@convoke/contracts';
import { memo, useMemo, useState } from 'react';
import { TaskDialog } from '../board/task-dialog';
import { Status } from '../ui/status';
import { layOut, type GraphNode } from './graph-layout';
import { RunStatus, TaskStatus } from './waiting-status';

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [228, 60, 36, 12];
const left = ({ column }: GraphNode) => column * (WIDTH + GAP_X);
const top = ({ row }: GraphNode) => row * (HEIGHT + GAP_Y);

function edge(from: GraphNode, to: GraphNode): string {
  const [x, y, endY] = [left(from) + WIDTH, top(from) + HEIGHT / 2, top(to) + HEIGHT / 2];
  return `M${x} ${y} C${x + GAP_X / 2} ${y} ${x + GAP_X / 2} ${endY} ${left(to)} ${endY}`;
}

/** Who delegated what to whom. */
export const Graph = memo(({ run }: { run: RunView }) => {
  const nodes = useMemo(() => layOut(run), [run]);
  const [opened, open] = useState<TaskView>();
  const size = { width: Math.max(...nodes.map(left)) + WIDTH, height: Math.max(...nodes.map(top)) + HEIGHT };
  return (
    <div className="graph" tabIndex={0} role="group" aria-label="Delegation graph">
      <div style={size}>
        <svg {...size} aria-hidden>
          {nodes.map((node) => node.parent && <path key={node.id} d={edge(node.parent, node)} />)}
        </svg>
        {nodes.map((node) => {
          const Tag = node.task ? 'button' : 'div';
          return (
            <Tag
              key={node.id}
              className="node"
              title={node.label}
              style={{ left: left(node), top: top(node), width: WIDTH, height: HEIGHT }}
              onClick={() => open(node.task)}
            >
              <span className="task-foot">
                <strong className="clip">{node.agent}</strong>
                {node.task ? (
                  <TaskStatus run={run} task={node.task} />
                ) : node.parent ? (
                  <Status of={node.status} />
                ) : (
                  <RunStatus run={run} />
                )}
              </span>
              <small className="clip">{node.label}</small>
              {node.parent && <span className="unseen">, from {node.parent.agent}</span>}
            </Tag>
          );
        })}
      </div>
      {opened && <TaskDialog task={{ ...opened, run_id: run.id }} close={() => open(undefined)} />}
    </div>
  );
});
