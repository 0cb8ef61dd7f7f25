import { submitting } from "./submitting";

interface Props {
  label: string;
  action: string;
  onSubmit: (url: string) => void;
}

export const UrlBox = ({ label, action, onSubmit }: Props) => (
  <form class="url-box" onSubmit={submitting(onSubmit)}>
    <input aria-label={label} inputMode="url" required placeholder="https://…/model.onnx" />
    <button class="button">{action}</button>
  </form>
);
