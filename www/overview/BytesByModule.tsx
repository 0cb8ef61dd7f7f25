// A treemap of a model's bytes. A tensor's tile opens it, and a module's zooms in.
import { useMemo, useRef } from "preact/hooks";
import { displayName, formatBytes } from "../../report/format";
import type { OpenModel } from "../state/models";
import { change, screen, selectTensor } from "../state/session";
import { useAnswer } from "../state/use-task";
import { formatClass } from "../widgets/format-class";
import { Stopped } from "../widgets/Note";
import { useSize } from "../widgets/use-size";
import { CHARACTER_WIDTH, layOut, TITLE_HEIGHT, type Tile } from "./tiles";

const zoomTo = (path: string, skipped = 0) => change({ module: { path, skipped } });

function TileButton({ tile, model }: { tile: Tile; model: number }) {
  const { label, hasTitle: isTitle, data } = tile;
  const { id, path, name, bytes, formats, skipped } = data;
  const what = skipped === undefined ? displayName(path) : `${name} of ${path || "the model"}`;
  const description = `${what}: ${formatBytes(bytes)}, ${formats.map(({ format }) => format).join(" and ")}`;
  const [width, height] = [tile.x1 - tile.x0, isTitle ? TITLE_HEIGHT : tile.y1 - tile.y0];
  return (
    <button
      class={isTitle ? "module" : `tile ${formatClass(formats[0]?.format)}`}
      style={{ left: `${tile.x0}px`, top: `${tile.y0}px`, width: `${width}px`, height: `${height}px` }}
      title={description}
      aria-label={label ? undefined : description}
      // Hundreds of stops would bury what follows, and the list reaches every tensor.
      tabIndex={isTitle || (label && tile.depth === 1) ? 0 : -1}
      onClick={() => (id === undefined ? zoomTo(path, skipped) : selectTensor({ model, id }))}
    >
      {label && <span>{label}</span>}
      {label && (isTitle ? width > label.length * CHARACTER_WIDTH + 70 : width >= 64 && height > 42) && (
        <small>
          {formatBytes(bytes)}
          {!isTitle && width > 130 && ` · ${formats[0]?.format}`}
        </small>
      )}
    </button>
  );
}

export function BytesByModule({ model: { handle } }: { model: OpenModel }) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const module = { model: handle, path: "", skipped: 0, ...screen.value.module };
  const task = useAnswer("Adding up the modules", "moduleTree", module);
  const { tree, trail = [], remark } = task.latest ?? {};
  const tiles = useMemo(() => (tree ? layOut(tree, size) : []), [tree, size]);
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
      <Stopped task={task} what="the modules" />
      <div class="treemap" ref={frame} aria-busy={!task.value}>
        {tiles.map((tile, position) => (
          <TileButton key={position} tile={tile} model={handle} />
        ))}
      </div>
    </section>
  );
}
