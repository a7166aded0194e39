// Draws clouds on a canvas, in parallel projection. It needs no WebGL.

const PADDING_PX = 16;

// A layer is one part of a frame. Later layers are drawn over earlier ones.
const LAYERS = {
  trueRoom: { part: "trueRoom", colour: "room", size: 1.6, opacity: 0.7 },
  drawnRoom: { part: "drawnRoom", colour: "room", size: 1.6, opacity: 0.7 },
  truePeople: { part: "truePeople", colour: "true", size: 2.4, opacity: 1 },
  faintPeople: { part: "truePeople", colour: "faint", size: 2.4, opacity: 1 },
  drawnPeople: { part: "drawnPeople", colour: "drawn", size: 2.8, opacity: 1 },
};

// A cloud's x, y and z in turn, in steps from the middle of its clip.
function decode(number) {
  const bytes = Uint8Array.from(atob(playback.clouds[number]), (character) => character.charCodeAt(0));
  return new Int16Array(bytes.buffer);
}

// From metres around the clip's middle to pixels. At a zoom of 1 the whole clip fits, however it is turned.
function projection(canvas, clip, { yaw, pitch, zoom, shiftX, shiftY }) {
  const [sizeX, sizeY, sizeZ] = clip.size;
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  const width = sizeX * Math.abs(cosYaw) + sizeY * Math.abs(sinYaw);
  const depth = sizeX * Math.abs(sinYaw) + sizeY * Math.abs(cosYaw);
  const height = depth * Math.abs(sinPitch) + sizeZ * cosPitch;
  const { clientWidth, clientHeight } = canvas;
  const scale = zoom * Math.min((clientWidth - 2 * PADDING_PX) / width, (clientHeight - 2 * PADDING_PX) / height);
  return (x, y, z) => {
    const right = x * cosYaw - y * sinYaw;
    const up = (x * sinYaw + y * cosYaw) * sinPitch + z * cosPitch;
    return [clientWidth / 2 + shiftX * zoom + right * scale, clientHeight / 2 + shiftY * zoom - up * scale];
  };
}

function drawGrid(context, clip, project) {
  const [halfX, halfY, halfZ] = clip.size.map((size) => size / 2);
  const [middleX, middleY] = clip.middle;
  const line = (x0, y0, x1, y1) => {
    context.moveTo(...project(x0, y0, -halfZ));
    context.lineTo(...project(x1, y1, -halfZ));
  };
  context.beginPath();
  for (let x = Math.ceil(middleX - halfX) - middleX; x <= halfX; x++) line(x, -halfY, x, halfY);
  for (let y = Math.ceil(middleY - halfY) - middleY; y <= halfY; y++) line(-halfX, y, halfX, y);
  context.strokeStyle = colour("line");
  context.stroke();
  Object.assign(context, { fillStyle: colour("quiet"), font: "12px system-ui, sans-serif", textAlign: "center" });
  context.fillText("+x", ...project(halfX, 0, -halfZ));
  context.fillText("+y", ...project(0, halfY, -halfZ));
}

function drawView(canvas, clip, frame, layers, camera) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const project = projection(canvas, clip, camera);
  drawGrid(context, clip, project);
  for (const layer of layers) {
    const steps = decode(frame[layer.part]);
    const size = layer.size * Math.sqrt(camera.zoom);
    context.fillStyle = colour(layer.colour);
    context.globalAlpha = layer.opacity;
    for (let i = 0; i < steps.length; i += 3) {
      const [x, y] = project(steps[i] * playback.step, steps[i + 1] * playback.step, steps[i + 2] * playback.step);
      context.fillRect(x - size / 2, y - size / 2, size, size);
    }
  }
}
