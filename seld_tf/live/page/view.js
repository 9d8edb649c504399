// Draws what /events sends. Texts from the stream are only ever set as text, never as markup.
const TIMELINE_SECONDS = 20, TRAIL_SECONDS = 3, FADE_SECONDS = 1.5, MOST_ROWS = 100;
const COLOURS = ["#5ab0ff", "#ffb454", "#6fd49a", "#ff7f9d", "#c39bff", "#5fe0dc", "#e6dd6b", "#ff9d7a"];
const GRID = "#323d4c", FAINT = "#93a1b3";

const element = (id) => document.getElementById(id);
const events = new Map();  // by id
const classColours = new Map();
let now = 0, about = {}, drawing = false;

// A locator has one class, so there a colour tells one event from another.
function colourOf(event) {
  if (!about.named) return COLOURS[event.id % COLOURS.length];
  if (!classColours.has(event.label)) classColours.set(event.label, classColours.size);
  return COLOURS[classColours.get(event.label) % COLOURS.length];
}

function clock(seconds) {
  const minutes = Math.floor(seconds / 60), rest = (seconds % 60).toFixed(1).padStart(4, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

function setStatus(text, trouble = false) {
  element("status").textContent = text;
  element("status").classList.toggle("trouble", trouble);
}

function newRow() {
  const rows = element("events"), row = rows.insertRow(0);
  if (rows.rows.length > MOST_ROWS) rows.deleteRow(-1);
  return row;
}

function takeNotice(line) {
  const row = newRow(), cell = row.insertCell();
  row.className = "notice";
  cell.colSpan = 6;
  cell.textContent = `${clock(line.time)} ${line.kind}: ${line.message}`;
  const trouble = ["fault", "disconnected"].includes(line.kind);
  setStatus(trouble ? line.message : "Live", trouble);
}

function takeUpdate(line) {
  if (!events.has(line.id)) events.set(line.id, {onset: line.time, path: [], row: newRow()});
  const event = Object.assign(events.get(line.id), line);
  event.sounding = line.kind !== "offset";
  if (event.sounding) event.path.push(line);
  while (event.path.length > 1 && event.path[1].time < line.time - TIMELINE_SECONDS) event.path.shift();
  const degrees = [line.azimuth, line.elevation].map((angle) => `${Math.round(angle)}°`);
  const seconds = (line.time - event.onset).toFixed(1);
  event.row.replaceChildren();
  for (const text of [line.label, clock(event.onset), seconds, ...degrees, line.confidence.toFixed(2)]) {
    event.row.insertCell().textContent = text;
  }
  event.row.cells[0].style.color = colourOf(event);
  event.row.classList.toggle("sounding", event.sounding);
}

function takeLevels({time, peaks}) {
  now = time;
  for (const [id, event] of events) {
    if (!event.sounding && event.time < now - TIMELINE_SECONDS) events.delete(id);
  }
  const levels = element("levels");
  peaks.forEach((decibels, channel) => {
    if (!levels.children[channel]) {
      const [label, number, meter, value] = ["label", "span", "meter", "span"].map((tag) => document.createElement(tag));
      number.textContent = channel + 1;
      label.append(number, Object.assign(meter, {min: -80, max: 0, high: -1, optimum: -30}), value);
      levels.append(label);
    }
    const [, meter, value] = levels.children[channel].children;
    meter.value = decibels;
    value.textContent = decibels < -100 ? "silent" : `${decibels} dB`;
  });
}

function blank(id) {
  const canvas = element(id), {clientWidth: width, clientHeight: height} = canvas;
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, {font: "13px system-ui, sans-serif", textBaseline: "middle", lineCap: "round"});
  return {pen, width, height};
}

function stroke(pen, from, to, colour, width) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: width});
  pen.beginPath();
  pen.moveTo(...from);
  pen.lineTo(...to);
  pen.stroke();
}

function write(pen, text, [x, y], colour, textAlign = "center") {
  Object.assign(pen, {fillStyle: colour, textAlign});
  pen.fillText(text, x, y);
}

// The front is at the top, and the left is at the left.
function drawPolar() {
  const {pen, width, height} = blank("polar"), radius = Math.max(1, Math.min(width, height) / 2 - 44);
  const at = (azimuth, reach) => {
    const angle = azimuth * Math.PI / 180;
    return [width / 2 - reach * Math.sin(angle), height / 2 - reach * Math.cos(angle)];
  };
  const place = (line) => at(line.azimuth, radius * (1 - Math.abs(line.elevation) / 90));
  for (let azimuth = -150; azimuth <= 180; azimuth += 30) {
    stroke(pen, at(0, 0), at(azimuth, radius), GRID, 1);
    write(pen, azimuth ? `${azimuth}°` : "front", at(azimuth, radius + 22), FAINT);
  }
  for (const share of [1 / 3, 2 / 3, 1]) {
    pen.beginPath();
    pen.arc(...at(0, 0), radius * share, 0, 2 * Math.PI);
    pen.stroke();
  }
  for (const event of events.values()) {
    const last = event.path.at(-1), colour = colourOf(event);
    const strength = event.sounding ? 1 : 1 - (now - event.time) / FADE_SECONDS;
    if (!last || strength <= 0) continue;
    event.path.forEach((line, index) => {
      pen.globalAlpha = 0.7 * strength * Math.max(0, 1 - (last.time - line.time) / TRAIL_SECONDS);
      if (index) stroke(pen, place(event.path[index - 1]), place(line), colour, 5);
    });
    pen.globalAlpha = Math.min(1, strength);
    stroke(pen, place(last), place(last).map((x) => x + 0.01), colour, 20);
    const [x, y] = place(last), half = pen.measureText(event.label).width / 2;
    write(pen, event.label, [Math.min(Math.max(x, half), width - half), y - 22], colour);
  }
}

function drawTimeline() {
  const {pen, width, height} = blank("timeline"), left = 44, bottom = height - 22;
  const at = (time, azimuth) => [
    width - 8 - (now - time) / TIMELINE_SECONDS * (width - 8 - left),
    10 + (180 - azimuth) / 360 * (bottom - 10),
  ];
  const start = now - TIMELINE_SECONDS;
  for (let azimuth = -180; azimuth <= 180; azimuth += 90) {
    stroke(pen, at(start, azimuth), at(now, azimuth), GRID, 1);
    write(pen, `${azimuth}°`, [left - 6, at(now, azimuth)[1]], FAINT, "right");
  }
  for (let time = Math.max(0, 5 * Math.ceil(start / 5)); time < now - 0.5; time += 5) {
    stroke(pen, at(time, -180), at(time, 180), GRID, 1);
    write(pen, clock(time).slice(0, -2), [at(time, 0)[0], height - 8], FAINT);
  }
  for (const event of events.values()) {
    const path = event.path.filter((line) => line.time >= start), colour = colourOf(event);
    if (!path.length) continue;
    [...path, {time: event.time, azimuth: path.at(-1).azimuth}].forEach((line, index) => {
      const before = path[Math.max(0, index - 1)];
      if (Math.abs(line.azimuth - before.azimuth) > 180) return;  // the seam at the back
      stroke(pen, at(before.time, before.azimuth), at(line.time, line.azimuth), colour, 4);
    });
    const [x, y] = at(path[0].time, path[0].azimuth), room = width - pen.measureText(event.label).width;
    const below = y < 30 || path.at(-1).azimuth > path[0].azimuth + 10;  // clear of a rising line
    if (about.named) write(pen, event.label, [Math.min(x, room), y + (below ? 14 : -13)], colour, "left");
  }
}

function drawSoon() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    element("clock").textContent = clock(now);
    drawPolar();
    drawTimeline();
  });
}

function start(given) {
  about = given;
  now = 0;
  events.clear();
  for (const id of ["events", "levels"]) element(id).replaceChildren();
  element("about").textContent = `${about.model} on ${about.array}`;
  const limits = about.ambiguous ? ` The array cannot tell ${about.ambiguous}.` : "";
  element("legend").textContent = `The rim is the horizon, and the centre is straight up or down.${limits}`;
  setStatus("Live");
}

// The browser connects again by itself, also to a stream that is started anew.
const source = new EventSource("events?history");
const handlers = {
  start,
  levels: takeLevels,
  message: (line) => ("id" in line ? takeUpdate(line) : takeNotice(line)),
  end: () => setStatus("Ended"),
};
for (const [kind, handle] of Object.entries(handlers)) {
  source.addEventListener(kind, (message) => {
    handle(JSON.parse(message.data));
    drawSoon();
  });
}
source.addEventListener("error", () => {
  if (element("status").textContent !== "Ended") setStatus("Not connected", true);
});
addEventListener("resize", drawSoon);
