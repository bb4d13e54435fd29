// The game's few sounds. They are made from tones, so there is nothing to download.

/** Each note's pitch in hertz, and the seconds that it takes to die away. */
const TUNES = {
  card: { pitches: [190], seconds: 0.07 },
  call: { pitches: [440], seconds: 0.14 },
  trick: { pitches: [659, 880], seconds: 0.2 },
  end: { pitches: [523, 440, 392], seconds: 0.4 },
  win: { pitches: [523, 659, 784, 1047, 784, 1047], seconds: 0.45 },
};

/** @type {AudioContext | undefined} */
let audio;

/** @param {{ sounds: boolean }} settings @param {keyof TUNES} name */
export function sound({ sounds }, name) {
  if (!sounds) return;
  audio ??= new AudioContext();
  audio.resume(); // a browser allows it only once the page has been touched
  const { pitches, seconds } = TUNES[name];
  for (const [n, frequency] of pitches.entries()) {
    const [tone, volume] = [new OscillatorNode(audio, { type: "triangle", frequency }), new GainNode(audio)];
    const start = audio.currentTime + (n * seconds) / 3;
    volume.gain.setValueAtTime(0.2, start).exponentialRampToValueAtTime(0.001, start + seconds);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + seconds);
  }
}
