const CHUNK_SIZE_BYTES = 4e6; // Jupyter drops any message above 10 MB
const DISCONNECTED_MESSAGE = "This button has lost its kernel. Choose Run > Run All Cells, and then the file again.";

export default {
  render({ model, el }) {
    const appendElement = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
    const input = appendElement(el, "input", { type: "file", hidden: true });
    const className = "jupyter-widgets jupyter-button widget-upload";
    appendElement(el, "button", { className, textContent: "Choose a file", onclick: () => input.click() });
    const output = appendElement(el, "p", { className: "vl-verdict", role: "status", style: "white-space: pre-wrap" });
    const fileName = appendElement(output, "b", { style: "display: block" });
    const status = appendElement(output, "span");
    let file, currentUploadId;

    async function sendChunk(offset) {
      const header = { uploadId: currentUploadId, name: file.name, size: file.size, offset };
      const isLastChunk = offset + CHUNK_SIZE_BYTES >= file.size;
      status.textContent = isLastChunk ? "Working…" : `Uploading: ${Math.round((100 * offset) / file.size)}%`;
      let chunk;
      try {
        chunk = await file.slice(offset, offset + CHUNK_SIZE_BYTES).arrayBuffer();
        if (header.uploadId === currentUploadId) model.send(header, undefined, [chunk]);
      } catch (error) {
        const message = chunk ? DISCONNECTED_MESSAGE : `The file could not be read. ${error.message}`;
        if (header.uploadId === currentUploadId) status.textContent = message;
      }
    }

    input.onchange = () => {
      if (!input.files.length) return;
      file = input.files[0];
      input.value = ""; // so that selecting the same file fires another change event
      currentUploadId = Math.random().toString(36);
      fileName.textContent = file.name;
      sendChunk(0);
    };

    model.on("msg:custom", ({ uploadId, offset, result }) => {
      if (uploadId !== currentUploadId) return; // a reply to a superseded upload
      if (result === undefined) sendChunk(offset);
      else status.textContent = result;
    });
  },
};
