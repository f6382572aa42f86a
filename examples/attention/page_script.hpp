#pragma once

#include <string_view>

namespace attention::detail {

/// What fills the page. Tokens only ever reach it as text nodes, so none can become markup.
inline constexpr std::string_view script = R"js(
"use strict";
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const picked = { group: 0, layer: 0, head: 0 };  // Head 0 is the mean of the others.
let group, weights;                              // What is picked; the weights are [queries, keys].
let query = 0;

const unpack = (text) => Float32Array.from(text, (c) => (c.charCodeAt(0) - data.firstCharacter) / data.steps);
const percent = (weight) => (100 * weight).toFixed(weight < 0.1 ? 1 : 0) + "%";

// White space and control characters get a sign, so that every token can be seen.
function visible(text) {
  const signs = { " ": "\u2423", "\n": "\u21b5", "\t": "\u21e5" };
  const sign = (c) => signs[c] ?? "U+" + c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(/^ +$/, (spaces) => sign(" ").repeat(spaces.length))
             .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, sign) || "\u2205";
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const token = (text, tag = "span") => element(tag, { className: "token" }, visible(text));

function mark(selector, attribute, index) {
  [...find(selector).children].forEach((child, i) => child.setAttribute(attribute, i === index));
}

// A pixel for each value from -1 to 1. Opacity follows the square root, or small weights would not show.
function paint(canvas, values, width) {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(name).trim().split(" ").map(Number);
  const blue = colour("--blue"), orange = colour("--orange");
  const image = new ImageData(width, values.length / width);
  values.forEach((value, i) => {
    image.data.set(value < 0 ? orange : blue, 4 * i);
    image.data[4 * i + 3] = 255 * Math.sqrt(Math.abs(value));
  });
  Object.assign(canvas, { width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// Says what `describe` gives for the row and column under the pointer.
function explainCells(section, describe) {
  const canvas = find(section + " canvas"), output = find(section + " output");
  const cell = (offset, extent, count) => Math.max(0, Math.min(count - 1, Math.floor(offset / extent * count)));
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    output.value = describe(cell(offsetY, canvas.clientHeight, canvas.height),
                            cell(offsetX, canvas.clientWidth, canvas.width));
  };
  canvas.onpointerleave = () => output.value = "";
}

// Offers a button for each choice, and shows the one that is picked.
function offer(name, choices, show) {
  const pick = (index) => {
    picked[name] = index;
    mark("#" + name, "aria-pressed", index);
    show(index);
  };
  const buttons = choices.map((parts, i) => element("button", { onclick: () => pick(i) }, ...parts));
  find("#" + name).replaceChildren(...buttons);
  pick(Math.min(picked[name], choices.length - 1));
}

function showQuery(index) {
  query = index;
  const { queries, keys } = group;
  const row = weights.subarray(query * keys.length, (query + 1) * keys.length);
  mark("#queries", "aria-pressed", query);
  mark("#rows", "aria-current", query);
  Object.assign(find("#marker").style, { top: 100 * query / queries.length + "%", height: 100 / queries.length + "%" });
  [...find("#keys").children].forEach((key, i) => {
    key.style.background = `rgb(var(--blue) / ${0.85 * Math.sqrt(row[i])})`;
    key.title = percent(row[i]);
  });
  const strongest = [...row.keys()].filter((i) => row[i] > 0).sort((a, b) => row[b] - row[a]).slice(0, 6);
  find("#strongest").replaceChildren(...strongest.flatMap((i) => [
    token(keys[i]), element("i", { style: `width: ${100 * row[i]}%` }), element("b", {}, percent(row[i]))]));
}

function showHead(head) {
  weights = head;
  paint(find("#map canvas"), weights, group.keys.length);
  showQuery(Math.min(query, group.queries.length - 1));
}

function showLayer(index) {
  const all = unpack(group.layers[index]).map((root) => root * root);
  const size = group.queries.length * group.keys.length;
  const heads = Array.from({ length: all.length / size }, (_, head) => all.subarray(head * size, (head + 1) * size));
  const maps = [heads[0].map((_, i) => heads.reduce((sum, head) => sum + head[i], 0) / heads.length), ...heads];
  const className = group.keys.length > 60 ? "shrunk" : "";
  const thumbnail = (map) => paint(element("canvas", { className }), map, group.keys.length);
  offer("head", maps.map((map, i) => [thumbnail(map), i || "mean"]), (head) => showHead(maps[head]));
}

function showGroup(index) {
  group = data.groups[index];
  find("#queries").replaceChildren(...group.queries.map((text, i) => {
    const show = () => showQuery(i);
    return Object.assign(token(text, "button"), { onpointerenter: show, onfocus: show });
  }));
  find("#keys").replaceChildren(...group.keys.map((text) => token(text)));
  const mostLabels = 36;  // More would overlap.
  for (const [axis, texts] of [["#rows", group.queries], ["#columns", group.keys]]) {
    find(axis).hidden = texts.length > mostLabels;
    find(axis).replaceChildren(...texts.map((text) => token(text)));
  }
  offer("layer", group.layers.map((_, i) => [i + 1]), showLayer);
}

function showPositions({ width, largest, values: text }) {
  const values = unpack(text).map((fraction) => 2 * fraction - 1).map((root) => root * Math.abs(root));
  const number = (value) => Number((value * largest).toPrecision(2));
  find("#positions").hidden = false;
  find("#positions .scale").append(...[-1, 0, 1].map((value) => element("span", {}, number(value))));
  paint(find("#positions canvas"), values, width);
  explainCells("#positions",
               (row, column) => `position ${row}, dimension ${column}: ${number(values[row * width + column])}`);
}

document.title = find("h1").textContent = "Attention in " + data.model;
offer("group", data.groups.map(({ name }) => [name]), showGroup);
explainCells("#map", (row, column) => {
  showQuery(row);
  const weight = weights[row * group.keys.length + column];
  return `${visible(group.queries[row])} \u2192 ${visible(group.keys[column])}: ${percent(weight)}`;
});
if (data.positions) showPositions(data.positions);
)js";

}  // namespace attention::detail
