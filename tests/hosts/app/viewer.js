// Added to the viewer's page. It opens samples, and reports a tensor's values, its download and a run.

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
  return { hasHeatmap: colours > 20, value: cell.textContent, saved: await download(), culprit: await run() };
}

/** The name and the size of what the page hands to the browser to save. */
async function download() {
  const [create, blobs] = [URL.createObjectURL, new Map()];
  URL.createObjectURL = (blob) => {
    const url = create(blob);
    blobs.set(url, blob);
    return url;
  };
  const clicked = new Promise((resolve) => {
    HTMLAnchorElement.prototype.click = function () {
      resolve(this);
    };
  });
  (await find(".detail button", ".npy")).click();
  const { download, href } = await clicked;
  return `${download} ${(await blobs.get(href).arrayBuffer()).byteLength}`;
}

async function run() {
  (await find("header button", "onnx-tensors")).click();
  (await find("button.card", "Where does the output")).click();
  (await find("button", "Run both")).click();
  return /"(.*?)"/.exec((await find("h2", "The culprit")).textContent)[1];
}

const result = await look().catch((error) => ({ message: error.message }));
await fetch(`/report?${encodeURIComponent(JSON.stringify(result))}`);
