// The one camera of both 3D views, and the pointers, keys and buttons that move it.

const FIRST_CAMERA = { yaw: 0.5, pitch: 0.5, zoom: 1, shiftX: 0, shiftY: 0 };
const CAMERA_ABOVE = { ...FIRST_CAMERA, yaw: 0, pitch: Math.PI / 2 };
const RADIANS_A_PIXEL = 0.008;
const KEY_PIXELS = 20;
const ZOOM_STEP = 1.25;

const camera = { ...FIRST_CAMERA };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function zoomCamera(factor) {
  camera.zoom = clamp(camera.zoom * factor, 0.5, 12);
}

function dragCamera(right, down, shift) {
  if (shift) {
    camera.shiftX += right / camera.zoom;
    camera.shiftY += down / camera.zoom;
  } else {
    camera.yaw += right * RADIANS_A_PIXEL;
    camera.pitch = clamp(camera.pitch + down * RADIANS_A_PIXEL, 0, Math.PI / 2);
  }
}

const KEYS = {
  ArrowLeft: (shift) => dragCamera(-KEY_PIXELS, 0, shift),
  ArrowRight: (shift) => dragCamera(KEY_PIXELS, 0, shift),
  ArrowUp: (shift) => dragCamera(0, -KEY_PIXELS, shift),
  ArrowDown: (shift) => dragCamera(0, KEY_PIXELS, shift),
  "+": () => zoomCamera(ZOOM_STEP),
  "=": () => zoomCamera(ZOOM_STEP),
  "-": () => zoomCamera(1 / ZOOM_STEP),
  "0": () => Object.assign(camera, FIRST_CAMERA),
};

const BUTTONS = {
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  "reset": KEYS["0"],
  "from-above": () => Object.assign(camera, CAMERA_ABOVE),
};

function steerFrom(canvas, redraw) {
  const pointers = new Map(); // where each pointer that is down was last
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId); // so that the drag goes on, and ends, outside the canvas too
    pointers.set(event.pointerId, event);
  };
  canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const [right, down] = [event.clientX - before.clientX, event.clientY - before.clientY];
    const other = [...pointers.values()].find((pointer) => pointer !== before);
    if (other) {
      const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
      zoomCamera(gap(event) / gap(before));
      dragCamera(right / 2, down / 2, true);
    } else {
      dragCamera(right, down, event.shiftKey);
    }
    pointers.set(event.pointerId, event);
    redraw();
  };
  canvas.onwheel = (event) => {
    // Otherwise the wheel scrolls the page. A pinch on a touchpad comes as a wheel with Control held.
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    zoomCamera(ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1));
    redraw();
  };
  canvas.onkeydown = (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key](event.shiftKey);
    redraw();
  };
}
