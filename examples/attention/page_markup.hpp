#pragma once

#include <string_view>

namespace attention::detail {

/// The page's style and its empty frame. Heat is painted as opacity, so one picture suits light and dark.
inline constexpr std::string_view markup = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Attention</title>
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2128; --faint: #656d78; --line: #e3e6ea;
  --blue: 56 128 245; --orange: 236 120 24 }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1216; --card: #181c22; --ink: #e6e9ee; --faint: #98a1ad; --line: #2b313a }
}
* { box-sizing: border-box }
[hidden] { display: none !important }
body { max-width: 1200px; margin: auto; padding: 32px 20px; background: var(--page); color: var(--ink);
  font: 14px system-ui, sans-serif }
h1 { margin: 0 0 24px; font-size: 24px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 16px }
h3, p { margin: 0; color: var(--faint); font-size: 13px; font-weight: normal }
main { display: grid; gap: 20px; grid-template-columns: repeat(2, minmax(0, 1fr)) }
@media (max-width: 860px) { main { grid-template-columns: minmax(0, 1fr) } }
section { display: flex; flex-direction: column; gap: 12px; padding: 18px; background: var(--card);
  border: 1px solid var(--line); border-radius: 10px }
.wide { grid-column: 1 / -1 }
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; cursor: pointer }
canvas { display: block; width: 100%; height: 100%; image-rendering: pixelated }
canvas.shrunk { image-rendering: auto } /* Or whole columns would drop out. */

.row { display: flex; flex-wrap: wrap; gap: 4px }
.picker { display: grid; grid-template-columns: 56px 1fr; align-items: center }
.picker button { min-width: 32px; padding: 5px; border: 1px solid var(--line); border-radius: 6px }
.picker button:hover { border-color: var(--faint) }
.picker [aria-pressed=true] { border-color: rgb(var(--blue)); box-shadow: 0 0 0 1px rgb(var(--blue)) }
.picker canvas { width: 60px; height: 60px; margin-bottom: 3px }

.token { max-width: 100%; overflow: hidden; text-overflow: ellipsis; white-space: pre; unicode-bidi: isolate;
  font-family: ui-monospace, monospace; font-size: 13px }
.row .token { padding: 3px 5px; border-radius: 4px; box-shadow: inset 0 0 0 1px var(--line) }
.row .token[aria-pressed=true] { background: rgb(var(--orange) / 0.25); box-shadow: inset 0 0 0 2px rgb(var(--orange)) }
#strongest { display: grid; grid-template-columns: 28% 1fr 40px; gap: 6px 10px; align-items: center }
#strongest i { height: 8px; border-radius: 4px; background: rgb(var(--blue)) }
#strongest b { text-align: right }

#plot { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 5px }
#rows, #columns { display: grid; grid-auto-rows: minmax(0, 1fr); align-items: center; color: var(--faint) }
#rows { width: 76px; height: 0; min-height: 100%; text-align: right }
#columns { grid-column: 2; width: 100%; height: 76px; writing-mode: vertical-lr }
#plot .token { font-size: 11px }
#plot [aria-current=true] { color: var(--ink); font-weight: bold }
.frame { position: relative; outline: 1px solid var(--line); cursor: crosshair }
.frame canvas { position: absolute }
#plot .frame { grid-column: 2; aspect-ratio: 1 }
#positions .frame { height: 260px }
#marker { position: absolute; width: 100%; outline: 1.5px solid rgb(var(--orange)); pointer-events: none }
footer { display: flex; gap: 16px; justify-content: space-between; color: var(--faint); font-size: 12px }
output { overflow: hidden; text-overflow: ellipsis; white-space: pre }
.scale { flex: 0 0 150px; display: flex; justify-content: space-between; padding-top: 11px;
  background: linear-gradient(90deg, var(--low), rgb(var(--blue))) top / 100% 8px no-repeat; --low: transparent }
#positions .scale { --low: rgb(var(--orange)), transparent }
</style>
<h1></h1>
<noscript>This page needs JavaScript.</noscript>
<main>
  <section class="wide">
    <div class="picker"><h3>Group</h3><div id="group" class="row" role="group" aria-label="Group"></div></div>
    <div class="picker"><h3>Layer</h3><div id="layer" class="row" role="group" aria-label="Layer"></div></div>
    <div class="picker"><h3>Head</h3><div id="head" class="row" role="group" aria-label="Head"></div></div>
  </section>
  <section>
    <h2>Tokens</h2>
    <h3>Hover over a token, or tab to it</h3>
    <div id="queries" class="row"></div>
    <h3>It attends to</h3>
    <div id="keys" class="row"></div>
    <h3>Most of all</h3>
    <div id="strongest"></div>
  </section>
  <section id="map">
    <h2>Heat map</h2>
    <p>Each row is a token, and shows where its attention goes.</p>
    <div id="plot">
      <div id="rows"></div>
      <div class="frame"><canvas role="img" aria-label="Attention weights"></canvas><div id="marker"></div></div>
      <div id="columns"></div>
    </div>
    <footer><output></output><div class="scale"><span>0</span><span>25%</span><span>100%</span></div></footer>
  </section>
  <section id="positions" class="wide" hidden>
    <h2>Position encodings</h2>
    <p>Each row is a position, and each column a dimension.</p>
    <div class="frame"><canvas role="img" aria-label="Position encodings"></canvas></div>
    <footer><output></output><div class="scale"></div></footer>
  </section>
</main>
)html";

}  // namespace attention::detail
