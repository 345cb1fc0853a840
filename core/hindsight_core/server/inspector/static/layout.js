// A small force layout. It has no randomness, so the same graph always looks the same.

const STEPS = 300;
const SPRING = 90;
const GOLDEN_ANGLE = 2.39996;

function forEachPair(points, visit) {
  points.forEach((a, index) => points.slice(index + 1).forEach((b) => visit(a, b)));
}

/** Moves two points apart by `force(distance)`, or together if that is negative. */
function push(a, b, force) {
  const [dx, dy] = [a.x - b.x, a.y - b.y];
  const distance = Math.hypot(dx, dy) || 1;
  const scale = force(distance) / distance;
  a.vx += dx * scale;
  a.vy += dy * scale;
  b.vx -= dx * scale;
  b.vy -= dy * scale;
}

function settle(points, edges) {
  const degrees = points.map((_, at) => edges.filter((x) => x.source === at || x.target === at).length);
  for (let step = 0; step < STEPS; step++) {
    // Gravity keeps entities that share no memory from drifting away.
    for (const point of points) Object.assign(point, { vx: -point.x * 0.25, vy: -point.y * 0.25 });
    // Repulsion fades quickly, or the crowd would fling a lone entity far out and be squeezed to fit it in.
    forEachPair(points, (a, b) => push(a, b, (distance) => SPRING ** 3 / distance ** 2));
    for (const { source, target } of edges) {
      // Slack springs between hubs keep the middle readable.
      const stiffness = 1 / Math.min(degrees[source], degrees[target]);
      push(points[source], points[target], (distance) => (SPRING - distance) * 2 * stiffness);
    }
    const reach = 30 * (1 - step / STEPS);
    for (const point of points) {
      const scale = Math.min(1, reach / (Math.hypot(point.vx, point.vy) || 1));
      point.x += point.vx * scale;
      point.y += point.vy * scale;
    }
  }
}

function fit(points, axis, size, margin) {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const scale = Math.min((size - 2 * margin) / (high - low || 1), 2);
  for (const point of points) point[axis] = size / 2 + (point[axis] - (low + high) / 2) * scale;
}

/** Labels are wide and low, so those that overlap part vertically. */
function untangle(points, height) {
  for (let step = 0; step < 40; step++) {
    forEachPair(points, (a, b) => {
      const overlap = a.radius + b.radius + 22 - Math.abs(a.y - b.y);
      if (overlap <= 0 || Math.abs(a.x - b.x) > (a.width + b.width) / 2 + 6) return;
      const shift = (overlap / 4) * (Math.sign(a.y - b.y) || 1);
      a.y += shift;
      b.y -= shift;
    });
    for (const point of points) point.y = Math.min(Math.max(point.y, 28), height - 44);
  }
}

/** Gives each node, which has a `radius` and a label's `width`, an `x` and a `y` inside the box. */
export function layout(nodes, edges, width, height) {
  const points = nodes.map((node, index) => {
    const [distance, angle] = [40 * Math.sqrt(index), index * GOLDEN_ANGLE];
    return { ...node, x: distance * Math.cos(angle), y: distance * Math.sin(angle) };
  });
  settle(points, edges);
  fit(points, "x", width, 64);
  fit(points, "y", height, 52);
  untangle(points, height);
  return points;
}
