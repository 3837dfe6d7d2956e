// Starts the app. Its assets are separate files when it is served, and embedded in a report.
const faultlens = (() => {
  const getElement = (id) => document.getElementById(id);
  const domReady = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  const decodeBase64 = (base64) => fetch(`data:;base64,${base64}`);
  const readText = async (asset) => {
    const url = asset.src || asset.href;
    return url ? (await fetch(url)).text() : asset.textContent;
  };
  const fetchBytes = async (url) => (await fetch(url)).arrayBuffer();
  const loadWasm = async () => {
    if (!getElement("wasm")) return fetchBytes("faultlens-app_bg.wasm");
    const { body } = await decodeBase64(getElement("wasm").textContent);
    return new Response(body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  };

  // A classic worker from a Blob is the only kind that starts on file://.
  const compileModule = async (glue, bytes) => {
    const init = "\nonmessage = ({ data }) => wasm_bindgen.initSync({ module: data });";
    const module = await WebAssembly.compile(await bytes);
    return { module, url: URL.createObjectURL(new Blob([await glue, init], { type: "text/javascript" })) };
  };

  const spawnWorker = ({ module, url }) => {
    const worker = new Worker(url);
    worker.postMessage(module);
    return worker;
  };

  // Storage and the first worker are slow to start, so start them in parallel with the page.
  const warmUpStorage = async () => indexedDB.databases();
  warmUpStorage().catch(() => {});
  let app, importer, spareWorker, persistence;
  const ready = compileModule(readText(getElement("glue")), loadWasm()).then(async (prepared) => {
    app = prepared;
    spareWorker = spawnWorker(app);
    await domReady;
    await wasm_bindgen({ module_or_path: app.module });
    getElement("starting").remove();
  });
  ready.catch((error) => (getElement("starting").textContent = `Faultlens could not start: ${error}`));

  // A page on file:// may not fetch, but it may load a script.
  const loadChunksFromScript = (id) =>
    new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.src = `faultlens-data/${id}.js`;
      script.onload = () => resolve(script.chunks);
      script.onerror = () => reject(new Error(`faultlens-data/${id}.js was not found next to this page`));
      document.head.append(script);
      script.remove();
    });

  // Loads one pack of a report's files, one chunk at a time so that the page stays responsive.
  const packs = new Map();
  const loadPack = async (id) => {
    const embeddedChunks = [...document.querySelectorAll(`script[data-pack="${id}"]`)];
    const parts = [];
    for (const chunk of embeddedChunks.length ? embeddedChunks : await loadChunksFromScript(id)) {
      parts.push(await (await decodeBase64(chunk.textContent ?? chunk)).blob());
    }
    return new Blob(parts);
  };

  return {
    ready,

    startWorker(isImporter) {
      if (isImporter) return spawnWorker(importer);
      const worker = spareWorker ?? spawnWorker(app);
      spareWorker = undefined;
      return worker;
    },

    // Only the served app has the importer.
    async loadImporter() {
      importer ??= await compileModule(readText({ src: "faultlens-importer.js" }), fetchBytes("faultlens-importer_bg.wasm"));
    },

    // Only a secure context has navigator.storage. A denied request changes nothing.
    requestPersistence() {
      persistence ??= navigator.storage?.persist().catch(() => false);
    },

    // Fetches a file next to the served app.
    async fetchFile(name) {
      const response = await fetch(name);
      if (!response.ok) throw new Error(`${name} was not found next to this page`);
      return response.blob();
    },

    // A pack may be requested again while it loads.
    fetchPack(id) {
      if (!packs.has(id)) {
        packs.set(id, loadPack(id));
        packs.get(id).catch(() => packs.delete(id));
      }
      return packs.get(id);
    },

    // The app's assets, for embedding in a report.
    async fetchAppAssets() {
      const sheets = [...document.querySelectorAll("link[rel=stylesheet], style#style")];
      return new Map([
        ["style.css", new Blob(await Promise.all(sheets.map(readText)))],
        ["glue.js", new Blob([await readText(getElement("glue"))])],
        ["boot.js", new Blob([await readText(getElement("boot"))])],
        ["app.wasm", new Blob([await loadWasm()])],
      ]);
    },
  };
})();
