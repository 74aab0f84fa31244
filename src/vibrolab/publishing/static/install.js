// Inserts this site's wheel URL and the form's values into the install command.
(() => {
  const container = document.querySelector(".vl-install");
  const wheelUrl = container.querySelector("a[download]").href.replaceAll("'", "%27");
  const readField = (name) => container.querySelector(`[name=${name}]`).value.trim();
  // Input is quoted, so the shell never interprets it. PowerShell treats curly quotes as straight ones.
  const quoteByShell = {
    posix: (text) => `'${text.replaceAll("'", "'\\''")}'`,
    windows: (text) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
  };

  function formatDiagnoseCommand(quote) {
    const path = readField("file").replace(/^"(.*)"$/, "$1"); // "Copy as path" on Windows adds quotes
    if (!path) return "diagnose --help";
    const quoteIfNeeded = (text) => (/^[\w.]+$/.test(text) ? text : quote(text));
    const options = ["rpm", "bearing", "fs"].filter(readField).map((name) => `--${name} ${quoteIfNeeded(readField(name))}`);
    return ["diagnose", quoteIfNeeded(path.replace(/^-/, "./-")), ...options].join(" ");
  }

  for (const block of container.querySelectorAll("pre")) {
    const template = block.textContent.replace(/\.\/[\w.-]+\.whl/, () => wheelUrl);
    const quote = quoteByShell[block.dataset.shell];
    const updateCommand = () => (block.textContent = template.replace(/diagnose --help$/, () => formatDiagnoseCommand(quote)));
    container.addEventListener("input", updateCommand);
    addEventListener("pageshow", updateCommand); // fires after the browser has restored the form
    updateCommand();
  }
  container.querySelector(".vl-fields").hidden = false;
})();
