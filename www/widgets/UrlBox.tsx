import { useState } from "preact/hooks";

export function UrlBox({
  label,
  action,
  onSubmit,
}: {
  label: string;
  action: string;
  onSubmit: (url: string) => void;
}) {
  const [url, setUrl] = useState("");
  function submit(event: Event) {
    event.preventDefault();
    onSubmit(url.trim());
  }
  return (
    <form class="url-box" onSubmit={submit}>
      <input
        aria-label={label}
        inputMode="url"
        required
        placeholder="https://…/model.onnx"
        value={url}
        onInput={({ currentTarget }) => setUrl(currentTarget.value)}
      />
      <button class="button">{action}</button>
    </form>
  );
}
