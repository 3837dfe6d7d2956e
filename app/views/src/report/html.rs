//! The HTML page that contains the app and, optionally, the data. public/boot.js reads it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::pack::{Pack, gzip};
use super::{AppAssets, ICON, ReportManifest};
use crate::to_json;

/// Identifies a page that Faultlens wrote.
pub const GENERATOR_TAG: &str = r#"<meta name="generator" content="Faultlens">"#;

/// If `packs` is empty, the page loads them as scripts from the site's data directory.
pub(super) fn render_page(app: &AppAssets, manifest: &ReportManifest, packs: &[Pack]) -> String {
    let AppAssets {
        style,
        glue,
        boot,
        wasm,
    } = app;
    let title = manifest
        .about
        .title
        .replace('&', "&amp;")
        .replace('<', "&lt;");
    let hash_script = |script: &str| STANDARD.encode(hmac_sha256::Hash::hash(script.as_bytes()));
    let (glue_hash, boot_hash) = (hash_script(glue), hash_script(boot));
    let external_scripts = if packs.is_empty() { " 'self'" } else { "" };
    let icon = STANDARD.encode(ICON);
    let wasm = STANDARD.encode(gzip(wasm));
    // In JSON, `<` occurs only in strings. Escaping it there prevents it from closing the script
    // element.
    let manifest = to_json(manifest).replace('<', r"\u003c");
    let mut page = format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
{GENERATOR_TAG}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{glue_hash}' 'sha256-{boot_hash}' 'wasm-unsafe-eval'{external_scripts}; worker-src blob:; connect-src data:; style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style id="style">{style}</style>
</head>
<body>
<p id="starting">Starting Faultlens, which needs JavaScript and WebAssembly…</p>
<script type="application/json" id="manifest">{manifest}</script>
<script type="text/plain" id="wasm">{wasm}</script>
<script id="glue">{glue}</script>
<script id="boot">{boot}</script>
"#
    );
    for pack in packs {
        for chunk in pack.chunks() {
            page += &format!(
                "<script type=\"text/plain\" data-pack=\"{}\">{chunk}</script>\n",
                pack.id
            );
        }
    }
    page + "</body>\n</html>\n"
}

pub(super) fn render_pack_script(pack: &Pack) -> String {
    format!(
        "document.currentScript.chunks = {};\n",
        to_json(&pack.chunks().collect::<Vec<_>>())
    )
}
