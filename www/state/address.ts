// Keeps the page's address in step with a model that was opened by URL, so that a view can be shared.
import { effect } from "@preact/signals";
import { compareWith, model, openModel, secondModel, selection, selectTensor, type OpenModel } from "./session";

const urlOf = (open?: OpenModel) => (open && "url" in open.source ? open.source.url : undefined);

const firstNamed = (open: OpenModel, name: string | null) => open.rows.findIndex((row) => row.name === name);

function currentQuery(): URLSearchParams {
  const [open, selected] = [model.value, selection.value];
  const [url, second] = [urlOf(open), urlOf(secondModel.value)];
  if (!open || url === undefined) return new URLSearchParams();
  const query = new URLSearchParams({ url, ...(second && { compare: second }) });
  if (selected && "tensor" in selected && selected.tensor.model === open.handle) {
    const { id } = selected.tensor;
    const name = open.rows[id]?.name ?? "";
    query.set("tensor", name);
    // Names can repeat across subgraphs.
    if (firstNamed(open, name) !== id) query.set("id", String(id));
  }
  return query;
}

async function restore(query: URLSearchParams) {
  const [url, second, name] = [query.get("url"), query.get("compare"), query.get("tensor")];
  const open = url && (await openModel({ url }));
  if (!open) return;
  if (second) await compareWith({ url: second });
  const given = Number(query.get("id") ?? NaN);
  const id = open.rows[given]?.name === name ? given : firstNamed(open, name);
  if (id >= 0 && model.value === open) selectTensor({ model: open.handle, id });
}

export async function followAddress() {
  await restore(new URLSearchParams(location.search));
  let hasOpened = false;
  effect(() => {
    document.title = model.value ? `${model.value.name} · onnx-tensors` : "onnx-tensors";
    // An address that failed to open stays, so that reloading tries it again.
    hasOpened ||= model.value !== undefined;
    const query = currentQuery().toString();
    if (hasOpened) history.replaceState(null, "", query ? `?${query}` : location.pathname);
  });
}
