// Files go up in checksummed chunks, with progress, and go on from where they were cut. The form then sends only the id.
const CHUNK = 4 << 20;
const CRC = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function crc32(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return (~crc >>> 0).toString(16);
}

async function call(form, method, path, body) {
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(`/api/v1/uploads/${path}`, { method, headers, body }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.ok) return answer;
    if (answer?.error && answer.error.code !== "chunk_damaged") throw new Error(answer.error.message);
    if (attempt === 8) throw new Error("The connection was lost. Send it again, and it will go on from where it stopped.");
    await new Promise((wake) => setTimeout(wake, 500 * attempt));
  }
}

// Several files, such as an ONNX file and its weights, go up as one tar archive. None is read until it is sent.
function asOne(files) {
  if (files.length < 2) return files[0];
  const sorted = [...files].sort((first, second) => (first.name < second.name ? -1 : 1));
  const parts = sorted.flatMap((file) => [tarHeader(file), file, new Uint8Array(-file.size & 511)]);
  const lastModified = Math.max(...sorted.map((file) => file.lastModified));
  return new File([...parts, new Uint8Array(1024)], `${sorted[0].name}.tar`, { lastModified });
}

function tarHeader(file) {
  const header = new Uint8Array(512);
  const put = (at, text) => header.set(new TextEncoder().encode(text), at);
  if (new Blob([file.name]).size > 100 || file.size >= 8 ** 11) throw new Error(`Zip ${file.name} with the other files.`);
  put(0, file.name);
  put(100, "0000644");
  put(124, file.size.toString(8).padStart(11, "0"));
  put(148, "        0"); // The checksum counts as spaces while it is summed, and 0 means a plain file.
  put(257, "ustar\x0000");
  put(148, `${header.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return header;
}

async function upload(form, file, track, show) {
  if (!file.size) throw new Error(`${file.name} is empty.`);
  const key = `upload ${file.name} ${file.size} ${file.lastModified}`;
  let state = localStorage[key] && (await call(form, "GET", `${localStorage[key]}/`).catch(() => null));
  state ||= await call(form, "POST", "", JSON.stringify({ name: file.name, size: file.size, track }));
  localStorage[key] = state.id;
  while (!state.finished) {
    show(state.received / file.size);
    const chunk = new Uint8Array(await file.slice(state.received, state.received + CHUNK).arrayBuffer());
    state = await call(form, "PUT", `${state.id}/?offset=${state.received}&crc32=${crc32(chunk)}`, chunk);
  }
  show(1);
  localStorage.removeItem(key);
  return state.id;
}

for (const input of document.querySelectorAll("input[data-upload]")) {
  const drop = input.closest(".drop");
  for (const name of ["dragenter", "dragleave", "drop"]) input.addEventListener(name, () => drop.classList.toggle("over", name === "dragenter"));
  input.addEventListener("change", () => {
    const named = [...input.files].map((file) => `${file.name} (${(file.size / 1e6).toFixed(file.size < 1e6 ? 3 : 1)} MB)`);
    if (named.length) drop.querySelector("strong").textContent = named.join(", ");
  });
}

for (const form of new Set([...document.querySelectorAll("input[data-upload]")].map((input) => input.form))) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [bar, fault, button] = ["progress", "[data-fault]", "button.primary"].map((part) => form.querySelector(part));
    const inputs = [...form.querySelectorAll("input[data-upload]")];
    [fault.hidden, bar.hidden, button.disabled] = [true, false, true];
    try {
      for (const input of inputs.filter((one) => one.files.length)) {
        // After Back, the same file in the same form keeps its upload, so that the site sees the form as a repeat.
        const file = asOne(input.files);
        const sent = `sent ${form.elements.csrfmiddlewaretoken.value} ${file.name} ${file.size} ${file.lastModified}`;
        sessionStorage[sent] ??= await upload(form, file, input.dataset.track, (share) => (bar.value = share));
        form.elements[input.dataset.upload].value = sessionStorage[sent];
      }
      for (const input of inputs) input.removeAttribute("name");
      form.submit();
    } catch (error) {
      [fault.textContent, fault.hidden] = [error.message, false];
    }
    [bar.hidden, button.disabled] = [true, false];
  });
}
