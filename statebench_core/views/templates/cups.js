// Plays a scene of teaching/scenes.py. The picture depends only on `position`, which counts the moves made so far.
// It has a fraction during a move, so Pause can stop the cups in mid-air.

const PLACE_X = [115, 300, 485];
const TABLE_Y = 245;
const FACE_Y = TABLE_Y - 68;
const LIFT = 78;
const MILLISECONDS_A_SWAP = 1100;
const MILLISECONDS_A_LINE = 2300;
// The rest of a move's time is a pause, for reading its caption.
const MOVING_SHARE = 0.65;
const BALL_COLORS = ["#D55E00", "#5548C8", "#00805D"];

const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
const ease = (share) => (1 - Math.cos(Math.PI * Math.min(1, share))) / 2;
const between = (from, to, share) => from + (to - from) * share;
const put = (element, x, y, scale = 1) => element.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
const reveal = (element, isShown) => (element.style.visibility = isShown ? "visible" : "hidden");

function write(element, text) {
  // A screen reader would announce the caption again on every frame.
  if (element.textContent !== String(text)) element.textContent = text;
}

class Player {
  constructor(root) {
    this.root = root;
    this.slots = [...root.querySelectorAll(".slot")];
    root.querySelectorAll(".place").forEach((name, place) => name.setAttribute("x", PLACE_X[place]));
    this.find(".play").onclick = () => (this.isPlaying ? this.stopAt(this.position) : this.play());
    this.find(".step").onclick = () => this.step();
    this.find(".rewind").onclick = () => this.stopAt(0);
    this.slots.forEach((slot, place) => (slot.onclick = () => this.canPick && this.onPick(place)));
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get end() {
    return this.scene.moves.length;
  }

  get canPick() {
    return this.position === this.end && this.scene.look === "ball" && this.scene.moves.at(-1).kind !== "lift";
  }

  show({ scene, tint, lit }, onPick) {
    const isNew = JSON.stringify(scene) !== JSON.stringify(this.scene);
    Object.assign(this, { scene, lit, onPick });
    if (!isNew) return this.draw();
    this.root.dataset.look = scene.look;
    this.root.style.setProperty("--tint", tint);
    const items = scene.lines.map((line) => Object.assign(document.createElement("li"), { textContent: line }));
    this.find(".lines").replaceChildren(...items);
    this.stopAt(scene.skipped);
    if (!prefersStillness()) this.play();
    else if (scene.skipped) this.stopAt(this.end);
  }

  stopAt(position) {
    cancelAnimationFrame(this.frame);
    Object.assign(this, { position, goal: position, isPlaying: false });
    this.draw();
  }

  play() {
    if (this.position === this.end) this.position = 0;
    this.isPlaying = true;
    this.runTo(this.end);
  }

  step() {
    // A second press during a step goes on to the next, so that quick presses are not lost.
    if (!this.isPlaying) this.position = this.goal;
    this.isPlaying = false;
    if (prefersStillness()) this.stopAt(Math.min(this.end, Math.ceil(this.position) + 1));
    else this.runTo(Math.min(this.end, Math.floor(this.position) + 1));
  }

  runTo(goal) {
    cancelAnimationFrame(this.frame);
    this.goal = goal;
    const duration = this.scene.look === "ball" ? MILLISECONDS_A_SWAP : MILLISECONDS_A_LINE;
    let before = performance.now();
    const tick = () => {
      if (!this.root.isConnected) return;
      const now = performance.now();
      // A tab that was hidden must not skip the moves that nobody saw.
      this.position += Math.min(now - before, 200) / duration;
      before = now;
      if (this.position >= goal) return this.stopAt(goal);
      this.draw();
      this.frame = requestAnimationFrame(tick);
    };
    tick();
  }

  draw() {
    const { scene } = this;
    const begun = Math.ceil(this.position);
    const move = scene.moves[begun - 1];
    const progress = prefersStillness() ? 1 : ease((this.position - begun + 1) / MOVING_SHARE);
    const before = scene.moves[begun - 2]?.after ?? scene.start;
    const isMoving = move !== undefined && progress < 1;

    this.drawAtRest(isMoving || !move ? before : move.after, this.liftDuring(move, progress));
    this.drawRoute(move);
    if (isMoving) this.drawMove(move, before, progress);
    this.drawWords(move, begun);
  }

  liftDuring(move, progress) {
    if (this.scene.look !== "ball") return 0;
    if (!move) return 1;
    return { cover: 1 - progress, lift: progress }[move.kind] ?? 0;
  }

  paintBall(ball, value) {
    const color = this.scene.look === "ball" ? 0 : this.scene.start.indexOf(value);
    ball.style.setProperty("--ball", BALL_COLORS[color]);
    write(ball.querySelector("text"), value);
  }

  drawAtRest(state, lift) {
    this.slots.forEach((slot, place) => {
      const ball = slot.querySelector(".ball");
      const number = slot.querySelector(".face text");
      put(slot, PLACE_X[place], TABLE_Y);
      put(slot.querySelector(".cup"), 0, -LIFT * lift);
      reveal(ball, this.scene.look === "glass" || (lift > 0 && state[place] === 1));
      this.paintBall(ball, state[place]);
      write(number, state[place]);
      ball.style.opacity = number.style.opacity = 1;
    });
    this.root.querySelectorAll(".flying, .eraser").forEach((extra) => reveal(extra, false));
  }

  // With reduced motion this dotted arc is what shows which cups a move joined.
  drawRoute(move) {
    const joinsTwo = move?.kind === "swap" || move?.kind === "copy";
    const [from, to] = joinsTwo ? [PLACE_X[move.operand], PLACE_X[move.target]] : [];
    this.find(".route").setAttribute("d", joinsTwo ? `M${from} 92Q${(from + to) / 2} -20 ${to} 92` : "");
  }

  drawMove(move, before, progress) {
    const arc = Math.sin(Math.PI * progress);
    const slot = this.slots[move.target];
    const x = PLACE_X[move.target];
    if (move.kind === "swap") {
      // The cup that is drawn later is in front, so it takes the nearer path.
      const otherX = PLACE_X[move.operand];
      put(slot, between(x, otherX, progress), TABLE_Y - 34 * arc, 1 - 0.16 * arc);
      put(this.slots[move.operand], between(otherX, x, progress), TABLE_Y + 22 * arc, 1 + 0.06 * arc);
    } else if (move.kind === "copy") {
      const copy = this.find(".ball.flying");
      this.paintBall(copy, before[move.operand]);
      put(copy, between(PLACE_X[move.operand], x, progress), TABLE_Y - 180 * arc);
      reveal(copy, true);
      slot.querySelector(".ball").style.opacity = 1 - progress;
    } else if (this.scene.look === "whiteboard") {
      const number = slot.querySelector(".face text");
      write(number, progress < 0.5 ? before[move.target] : move.operand);
      number.style.opacity = Math.abs(1 - 2 * progress);
      put(this.find(".eraser"), x + 26 * Math.sin(6 * Math.PI * progress), FACE_Y);
      reveal(this.find(".eraser"), progress < 0.6);
    } else if (move.kind === "write" || move.kind === "add") {
      const card = this.find(".face.flying");
      write(card.querySelector("text"), move.kind === "add" ? `+${move.operand}` : move.operand);
      put(card, x, between(36, FACE_Y, progress));
      reveal(card, true);
    }
  }

  drawWords(move, begun) {
    const next = this.scene.moves.slice(begun).find((later) => later.line !== null);
    [...this.find(".lines").children].forEach((item, line) => {
      item.classList.toggle("now", line === move?.line);
      item.classList.toggle("ahead", next !== undefined && line >= next.line);
      item.classList.toggle("lit", this.lit.includes(line));
    });
    const caption = (move ?? this.scene).caption;
    write(this.find(".caption"), this.canPick ? `${caption} Where is the ball?` : caption);
    write(this.find(".play"), this.isPlaying ? "Pause" : "Play");
    // A button that was really disabled would lose the keyboard's focus.
    this.find(".step").setAttribute("aria-disabled", this.position === this.end);
    this.root.classList.toggle("can-pick", this.canPick);
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".player");
  root.player ??= new Player(root);
  root.player.show(data, (place) => setTriggerValue("picked", data.places[place]));
}
