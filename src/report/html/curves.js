// The bandwidth sweep, a kernel's samples, and the timeline.

/**
 * Values joined by a line.
 * @param {{title: string, height: number, x: Axis, y: Axis, colour: string, targets: Target[]}} curve
 */
function curvePlot({ colour, ...content }) {
  return new Plot({
    ...content,
    paint(plot) {
      const positions = content.targets.map(({ x, y }) => plot.at(x, y));
      plot.line(positions, colour, 1.5);
      if (positions.length > 200) return;
      plot.pen.fillStyle = colour;
      for (const [x, y] of positions) plot.pen.fillRect(x - 2.5, y - 2.5, 5, 5);
    },
  });
}

/** @param {Sweep} sweep */
function sweepPlot({ device, paradigm, steps }) {
  const [left, right] = extent(steps.map(([bytes]) => bytes));
  const [bottom, top] = extent(steps.map(([, rate]) => rate));
  return curvePlot({
    title: `${device} · ${paradigm}`,
    height: 280,
    colour: colourOf(paradigm),
    x: { title: "Working set", range: [left / 1.5, right * 1.5], base: 2, label: binarySize },
    y: { title: "Read bandwidth (B/s)", range: [bottom / 1.5, top * 1.5], base: 10, label: (y) => roundSi(y, "") },
    targets: steps.map(([x, y]) => ({ x, y, describe: () => `${binarySize(x)}: ${si(y, "B/s")}` })),
  });
}

/** @param {Point} point */
function samplesPlot({ samples, paradigm }) {
  return curvePlot({
    title: `${samples.length} samples, in order`,
    height: 200,
    colour: colourOf(paradigm),
    x: { title: "Sample", range: [0, samples.length + 1], label: (x) => (Number.isInteger(x) ? `${x}` : "") },
    y: { title: "Time per launch", range: [0, extent(samples)[1] * 1.15], label: (y) => roundSi(y, "s") },
    targets: samples.map((y, index) => ({ x: index + 1, y, describe: () => `sample ${index + 1}: ${si(y, "s")}` })),
  });
}

/** Gives each range the first lane that is free when it starts. @param {MarkerRange[]} ranges */
function inLanes(ranges) {
  /** @type {number[]} */
  const busyUntil = [];
  const ordered = [...ranges].sort((a, b) => a.start - b.start || b.end - a.end);
  return ordered.map((range) => {
    const free = busyUntil.findIndex((end) => end <= range.start);
    const lane = free >= 0 ? free : Math.min(busyUntil.length, 7);
    busyUntil[lane] = range.end;
    return { ...range, lane };
  });
}

/** @param {string} device @param {MarkerRange[]} ranges @param {Axis} time */
function rangesPlot(device, ranges, time) {
  const bars = inLanes(ranges);
  const lanes = extent(bars.map((bar) => bar.lane))[1] + 1;
  return new Plot({
    title: `${device} · marker ranges`,
    height: MARGIN.top + MARGIN.bottom + 28 * lanes,
    x: time,
    y: { title: "", range: [-lanes, 0], fixed: true },
    targets: bars.map(({ name, paradigm, start, end, lane }) => ({
      x: start,
      until: end,
      y: -lane - 0.5,
      describe: () => `${name}\n${paradigm}: ${si(end - start, "s")}, from ${si(start, "s")}`,
    })),
    paint(plot) {
      const { pen, area } = plot;
      for (const { name, paradigm, start, end, lane } of bars) {
        const [from, y] = plot.at(start, -lane - 0.5);
        const [left, right] = [Math.max(from, area[0]), Math.min(plot.at(end, 0)[0], area[2])];
        if (right < left) continue;
        Object.assign(pen, { fillStyle: colourOf(paradigm), globalAlpha: 0.45 });
        pen.fillRect(left, y - 11, Math.max(1, right - left - 1), 22);
        Object.assign(pen, { fillStyle: plot.theme.ink, globalAlpha: 1 });
        if (right - left > 30) pen.fillText(clipped(name, Math.floor((right - left - 6) / 7)), left + 3, y);
      }
    },
  });
}

/** The marker ranges, with the clock and the power under them. All three zoom together.
 * @param {Timeline} timeline */
function timelinePlots({ device, ranges, readings }) {
  const duration = extent(ranges.map((range) => range.end))[1];
  /** @type {Axis} */
  const time = { title: "Time (s)", range: [0, duration], label: (x) => `${Number(x.toPrecision(10))}` };
  /** @param {"clock" | "power"} sensor @param {string} unit @param {string} colour */
  const sensorPlots = (sensor, unit, colour) => {
    const targets = readings.flatMap(({ [sensor]: y, time: x, throttled }) =>
      y === null ? [] : [{ x, y, describe: () => `${si(y, unit)} at ${si(x, "s")}${throttled && `\nthrottled: ${throttled}`}` }],
    );
    const top = extent(targets.map((target) => target.y))[1] * 1.15;
    /** @type {Axis} */
    const y = { title: "", range: [0, top], fixed: true, label: (value) => roundSi(value, unit) };
    return targets.length > 0 ? [curvePlot({ title: `${device} · ${sensor}`, height: 150, colour, x: time, y, targets })] : [];
  };
  const plots = [rangesPlot(device, ranges, time), ...sensorPlots("clock", "Hz", COLOURS[0]), ...sensorPlots("power", "W", COLOURS[1])];
  for (const plot of plots) plot.linked = plots;
  return plots;
}
