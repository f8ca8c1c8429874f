// The run browser: filter and sort the runs, overlay their curves, and open one. Users' text is only ever set as text.
(() => {
  const data = JSON.parse(document.getElementById("run-data").textContent);
  const [table, filter, count, picker, details] = ["runs", "filter", "run-count", "add-column", "run-details"].map(id => document.getElementById(id));
  const runs = data.runs.map(run => ({ ...run, values: { ...data.common, ...run.values } }));
  const known = [...new Set(runs.flatMap(run => Object.keys(run.values)))].sort();
  const ticked = new Set();
  let columns = data.columns, order = null;

  const element = (tag, ...children) => {
    const node = document.createElement(tag);
    node.append(...children);
    return node;
  };
  const asText = value => (value === undefined || value === null ? "null" : String(value));
  const asNumber = value => (value === "full" ? Infinity : typeof value === "number" ? value : parseFloat(value));
  const shown = (column, value) => {
    if (value === undefined || value === null) return "";
    return /^(dev|test)_/.test(column) ? value.toFixed(2) : column === "seconds" ? value.toFixed(0) : String(value);
  };

  // The filter language of the commands. A word without an operator is looked for in the whole row.
  function conditionOf(term) {
    const [, name, relation, listed] = term.match(/^([\w.\/-]+)(!=|<=|>=|=|<|>)(.*)$/) || [];
    const column = name === data.measure ? `dev_${name}` : name;
    if (!column || !listed) {
      return run => ["run", ...columns].some(key => shown(key, run.values[key]).toLowerCase().includes(term.toLowerCase()));
    }
    if (!known.includes(column)) throw new Error(`There is no column ${column}. These vary: ${data.columns.join(", ")}.`);
    const equals = value => listed.split(",").some(wanted => (typeof value === "number" ? value === Number(wanted) : asText(value) === wanted));
    const holds = {
      "=": equals,
      "!=": value => !equals(value),
      "<": value => asNumber(value) < asNumber(listed),
      ">": value => asNumber(value) > asNumber(listed),
      "<=": value => asNumber(value) <= asNumber(listed),
      ">=": value => asNumber(value) >= asNumber(listed),
    }[relation];
    return run => holds(run.values[column]);
  }

  function applyFilter() {
    try {
      const conditions = filter.value.replace(/\s*(!=|<=|>=|=|<|>)\s*/g, "$1").split(/\s+/).filter(Boolean).map(conditionOf);
      runs.forEach(run => (run.row.hidden = !conditions.every(holds => holds(run))));
      count.textContent = `${runs.filter(run => !run.row.hidden).length} of ${runs.length} runs`;
    } catch (error) {
      count.textContent = error.message;
    }
  }

  function compare(a, b) {
    const [x, y] = [a, b].map(run => run.values[order.column] ?? null);
    if (x === null || y === null) return (x === null) - (y === null);
    const areNumbers = [x, y].every(value => typeof value === "number" || value === "full");
    return order.sign * (areNumbers ? asNumber(x) - asNumber(y) || 0 : asText(x).localeCompare(asText(y)));
  }

  function sortBy(column, header) {
    order = { column, sign: order?.column === column ? -order.sign : 1 };
    table.querySelectorAll("th").forEach(other => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    table.tBodies[0].replaceChildren(...runs.sort(compare).map(run => run.row));
  }

  function rowOf(run) {
    const tick = Object.assign(element("input"), { type: "checkbox", checked: ticked.has(run), title: "Show its curves" });
    tick.addEventListener("change", () => {
      tick.checked ? ticked.add(run) : ticked.delete(run);
      drawCurves();
    });
    const link = Object.assign(element("button", run.values.hash), { className: "link", title: run.values.run });
    link.addEventListener("click", () => open(run));
    return element("tr", element("td", tick), element("td", link), ...columns.slice(1).map(column => element("td", shown(column, run.values[column]))));
  }

  function drawTable() {
    const headers = columns.map(column => {
      const header = element("th", element("button", column));
      header.addEventListener("click", () => sortBy(column, header));
      return header;
    });
    runs.forEach(run => (run.row = rowOf(run)));
    table.replaceChildren(element("thead", element("tr", element("th"), ...headers)), element("tbody", ...runs.map(run => run.row)));
    picker.replaceChildren(new Option("Add a column", ""), ...known.filter(key => !columns.includes(key)).map(key => new Option(key)));
    applyFilter();
  }

  function drawCurves() {
    const chosen = [...ticked];
    const differing = data.columns.slice(1, -3).filter(key => new Set(chosen.map(run => asText(run.values[key]))).size > 1);
    const plain = text => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;"); // Plotly reads some HTML
    const nameOf = run => [run.values.hash.slice(0, 6), ...differing.map(key => `${key}=${asText(run.values[key])}`)].join(" ");
    const colours = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#8C6D31"];
    for (const [id, prefix, title] of [["loss-curves", "loss", "training loss"], ["dev-curves", "dev_", `dev ${data.measure.toUpperCase()}`]]) {
      const traces = chosen.flatMap((run, number) =>
        Object.keys(run.curves).filter(key => key.startsWith(prefix)).map((key, place, keys) => ({
          x: run.curves.updates,
          y: run.curves[key],
          name: plain(`${nameOf(run)}, ${key.slice(key.indexOf("/") + 1)}`),
          mode: run.curves.updates.length > 2 ? "lines" : "lines+markers",
          connectgaps: true,
          line: { color: colours[number % colours.length], dash: ["solid", "dot", "dash"][(keys.length - 1 - place) % 3] },
        })));
      const node = document.getElementById(id);
      node.hidden = !traces.length;
      const layout = {
        height: 330 + 19 * Math.min(traces.length, 8),
        margin: { t: 10, r: 10, l: 55, b: 40 },
        xaxis: { title: { text: "updates" } },
        yaxis: { title: { text: title } },
        showlegend: true,
        legend: { orientation: "h", y: -0.22, font: { size: 11 } },
      };
      Plotly.react(node, traces, layout, { displaylogo: false, responsive: true, displayModeBar: false });
    }
  }

  function grid(header, rows) {
    const line = (tag, cells) => element("tr", ...cells.map(cell => element(tag, String(cell))));
    return element("table", element("thead", line("th", header)), element("tbody", ...rows.map(cells => line("td", cells))));
  }

  function open(run) {
    const measures = [...new Set(Object.values(run.scores).flatMap(splits => Object.keys(splits.dev)))];
    const scores = Object.entries(run.scores).flatMap(([name, splits]) =>
      Object.entries(splits).map(([split, own]) => [name, split, ...measures.map(key => own[key] ?? "")]));
    const percent = (part, whole) => (whole ? ((100 * part) / whole).toFixed(1) : "");
    const relations = [...run.relations].sort((a, b) => b[1] - a[1]).map(([name, gold, system, correct]) =>
      [name, gold, percent(correct, system), percent(correct, gold), percent(2 * correct, gold + system)]);
    const settings = Object.entries(run.values).filter(([key, value]) => value !== null && !/^(dev_|test_|run$|hash$|seconds$)/.test(key)).sort();
    const close = Object.assign(element("button", "Close"), { onclick: () => details.close() });
    const sideBySide = element("div",
      element("div", element("h4", "Settings"), grid(["setting", "value"], settings)),
      element("div", element("h4", `Test scores by relation: ${run.values.treebank ?? ""}`), grid(["relation", "gold words", "precision", "recall", "F1"], relations)));
    sideBySide.className = "side-by-side";
    details.replaceChildren(close, element("h3", run.values.run), element("p", run.place), element("pre", run.command),
      grid(["treebank", "split", ...measures], scores), sideBySide);
    details.showModal();
  }

  filter.addEventListener("input", applyFilter);
  picker.addEventListener("change", () => {
    columns = [...columns.slice(0, -3), picker.value, ...columns.slice(-3)];
    drawTable();
  });
  drawTable();
})();
