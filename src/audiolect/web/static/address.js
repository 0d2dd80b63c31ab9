// The addresses of the page's views. A view keeps its state in its address, for reloads, Back and links.

// Browsers refuse to replace an address much more often than this.
const PAUSE_MS = 150;

export function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value || value === 0)).toString();
  return query ? `${path}?${query}` : path;
}

export const view = (name, parameters) => address(`#/${name}`, parameters);
export const likeView = ({ id, start, end }) => view("search", { like: id, start, end });

// What the address says now, and the way to change it in place until `signal` ends the view.
export function currentPlace(signal) {
  let hash = location.hash;
  const url = new URL(hash.replace(/^#\/*/, "/"), location.origin);
  const query = url.searchParams;
  const state = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  let [writtenAt, timer] = [-Infinity, null];

  function write() {
    clearTimeout(timer);
    timer = null;
    const wanted = address(`#${url.pathname}`, state);
    // The address changes a moment before the view is told.
    if (signal.aborted || location.hash !== hash || wanted === hash) return;
    history.replaceState(null, "", wanted);
    [hash, writtenAt] = [location.hash, performance.now()];
  }

  function remember(changes) {
    Object.assign(state, changes);
    if (performance.now() - writtenAt > PAUSE_MS) write();
    else timer ??= setTimeout(write, PAUSE_MS);
  }

  for (const event of ["click", "keydown", "beforeunload"])
    addEventListener(event, () => timer && write(), { capture: true, signal });
  const number = (name, fallback = null) => {
    const value = Number.parseFloat(query.get(name));
    return Number.isFinite(value) ? value : fallback;
  };
  const [, name, id] = url.pathname.split("/");
  return { name, id: Number(id), query, number, remember, signal };
}
