// Added to the viewer's page. It opens a sample, selects a tensor, and reports the values on show.

async function find(selector, text = "") {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline;) {
    const found = [...document.querySelectorAll(selector)].find((element) => element.textContent.includes(text));
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  throw new Error(`No ${selector} with "${text}" in: ${document.body.innerText}`);
}

async function look() {
  (await find("button.card")).click();
  (await find('[aria-label="Tensors"] [title="position_encoding"]')).click();
  await find("h2, h3", "position_encoding");
  const canvas = await find('canvas[aria-busy="false"]');
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const colours = new Set(new Uint32Array(data.buffer)).size;
  (await find("label:has([type=radio]), [role=radio]", "Values")).click();
  const cell = await find('[aria-label="Values"] [role=gridcell]', "0.84147");
  return { hasHeatmap: colours > 20, value: cell.textContent };
}

const result = await look().catch((error) => ({ message: error.message }));
await fetch(`/report?${encodeURIComponent(JSON.stringify(result))}`);
