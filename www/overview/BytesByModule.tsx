// A treemap of a model's bytes. A tensor's tile opens it, and a module's zooms in.
import { hierarchy, treemap, treemapSquarify, type HierarchyRectangularNode } from "d3-hierarchy";
import { useMemo, useRef } from "preact/hooks";
import type { Module } from "../../report/bytes-by-module";
import { displayName, formatBytes } from "../../report/format";
import { ask } from "../state/client";
import type { OpenModel } from "../state/models";
import { select, selectTensor } from "../state/session";
import { useTask } from "../state/use-task";
import { formatClass } from "../widgets/format-class";
import { Unfinished } from "../widgets/Note";
import { useSize, type Size } from "../widgets/use-size";

const TITLE_HEIGHT = 19;
/** Titles take room from the tiles, so deeper modules get theirs by zooming in. */
const TITLED_LEVELS = 2;
const SMALLEST_TITLED: Size = { width: 44, height: 58 };
const SMALLEST_LABELLED: Size = { width: 64, height: 24 };
/** Of the tiles' font, on average. */
const CHARACTER_WIDTH = 6.4;

type Node = HierarchyRectangularNode<Module> & { hasTitle?: boolean };

const fits = ({ x0, x1, y0, y1 }: Node, least: Size) => x1 - x0 >= least.width && y1 - y0 >= least.height;

function layOut(tree: Module, { width, height }: Size): Node[] {
  const root = hierarchy(tree, ({ children }) => children).sum(({ children, bytes }) => (children[0] ? 0 : bytes));
  const layout = treemap<Module>()
    .tile(treemapSquarify.ratio(1.2))
    .size([width, height])
    .round(true)
    .paddingInner(({ depth }) => [4, 2][depth] ?? 0)
    .paddingTop((node: Node) => {
      node.hasTitle = node.depth > 0 && node.depth <= TITLED_LEVELS && fits(node, SMALLEST_TITLED);
      return node.hasTitle ? TITLE_HEIGHT : 0;
    });
  const nodes: Node[] = layout(root).descendants().slice(1);
  return nodes.filter((node) => (node.hasTitle || !node.children) && fits(node, { width: 1, height: 1 }));
}

/** Its path below the nearest title, or as many whole parts of that as fit. */
function shortName(node: Node): string {
  const above = node.ancestors().findIndex((ancestor, up) => up > 0 && (ancestor.depth === 0 || ancestor.hasTitle));
  const names = node.ancestors().slice(0, above).reverse();
  const parts = names.flatMap(({ data }) => data.name.split("."));
  const room = (node.x1 - node.x0 - 12) / CHARACTER_WIDTH;
  while (parts.length > 1 && parts.join(".").length > room) parts.pop();
  return parts.join(".");
}

const zoomTo = (path: string) => select(path ? { module: path } : undefined);

function Tile({ node, model }: { node: Node; model: number }) {
  const { id, path, name, bytes, formats } = node.data;
  const [isTitle, isLabelled] = [node.hasTitle, node.hasTitle || fits(node, SMALLEST_LABELLED)];
  const isRest = id === undefined && !path.endsWith(name);
  const what = isRest ? `${name} of ${path || "the model"}` : displayName(path);
  const description = `${what}: ${formatBytes(bytes)}, ${formats.map(({ format }) => format).join(" and ")}`;
  const [width, height] = [node.x1 - node.x0, isTitle ? TITLE_HEIGHT : node.y1 - node.y0];
  return (
    <button
      class={isTitle ? "module" : `tile ${formatClass(formats[0]?.format)}`}
      style={{ left: `${node.x0}px`, top: `${node.y0}px`, width: `${width}px`, height: `${height}px` }}
      title={description}
      aria-label={isLabelled ? undefined : description}
      // Hundreds of stops would bury what follows, and the list reaches every tensor.
      tabIndex={isTitle || (isLabelled && node.depth === 1) ? 0 : -1}
      onClick={() => (id === undefined ? zoomTo(path) : selectTensor({ model, id }))}
    >
      {isLabelled && <span>{isRest || isTitle ? name : shortName(node)}</span>}
      {(isTitle ? width > name.length * CHARACTER_WIDTH + 70 : isLabelled && height > 42) && (
        <small>
          {formatBytes(bytes)}
          {!isTitle && width > 130 && ` · ${formats[0]?.format}`}
        </small>
      )}
    </button>
  );
}

export function BytesByModule({ model: { handle }, path }: { model: OpenModel; path: string }) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const task = useTask("Adding up the modules", (options) => ask("moduleTree", { model: handle, path }, options), path);
  const { tree, trail = [], remark } = task.latest ?? {};
  const nodes = useMemo(() => (tree ? layOut(tree, size) : []), [tree, size]);
  return (
    <section class="bytes" aria-label="Where the bytes go">
      <h3>
        Where the bytes go <span class="aside">each weight with its scales</span>
      </h3>
      {trail.length > 1 ? (
        <nav aria-label="Modules">
          {trail.slice(0, -1).map(({ path, name }) => (
            <span key={path}>
              <button class="link" onClick={() => zoomTo(path)}>
                {name || "Whole model"}
              </button>
            </span>
          ))}
          <span>
            {tree?.name} <span class="muted">{formatBytes(tree?.bytes ?? 0)}</span>
          </span>
        </nav>
      ) : (
        <p>{remark ?? <span class="muted">Select a module to zoom in, or a tensor to open it.</span>}</p>
      )}
      <div class="treemap" ref={frame} aria-busy={!task.value}>
        {!tree && <Unfinished task={task} what="the modules" />}
        {nodes.map((node, position) => (
          <Tile key={position} node={node} model={handle} />
        ))}
      </div>
    </section>
  );
}
