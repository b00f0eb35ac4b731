"""The JavaScript that getgo runs in a page."""

_EVERY_ELEMENT = """
const elements = [], roots = [document];
for (const root of roots)
  for (const element of root.querySelectorAll("*")) {
    elements.push(element);
    if (element.shadowRoot) roots.push(element.shadowRoot);
  }
"""


def _with_elements(body: str) -> str:
    return f"(async () => {{{_EVERY_ELEMENT}{body}}})()"


IDLE = "new Promise(done => requestIdleCallback(() => done(), {timeout: 1000}))"

SOON_MATCHES = """async selector => {
for (const pause of [0, 20, 50, ...Array(10).fill(100)]) {
  await new Promise(done => setTimeout(done, pause));
  if (document.querySelector(selector)) return true;
}
}"""
"""A function that is true if a CSS selector matches within about a second."""

FORGET = """
for (let timer = setTimeout(() => {}); timer > 0; timer--) clearTimeout(timer);
window.name = "";
try { sessionStorage.clear() } catch {}  // Where it is denied, nothing was stored.
"""
"""Takes away a document's timers, and what it has left in its window."""

SEAL = f"""(() => {{
stop();
document.open();  // This takes away every element, frame and listener.
document.close();
const policy = {{httpEquiv: "Content-Security-Policy", content: "default-src 'none'"}};
document.head.append(Object.assign(document.createElement("meta"), policy));
// From its own address, the next page would be a reload or a jump within this document.
history.replaceState(null, "", "/.getgo-sealed");
navigation.addEventListener("navigate", event => event.preventDefault());
{FORGET}
return origin;
}})()"""
"""Leaves a document with nothing to run, no way to fetch or move, and nothing stored. Gives its origin."""

READ = _with_elements(r"""
// Every state is read before any is written, as writing one option or radio button changes the others.
const writes = elements.flatMap(element => {
  if (element instanceof HTMLOptionElement) {
    const {selected} = element;
    return () => element.toggleAttribute("selected", selected);
  }
  if (element instanceof HTMLInputElement) {
    const {type, value, checked, defaultValue} = element;
    if (type == "checkbox" || type == "radio") return () => element.toggleAttribute("checked", checked);
    if (type == "password" || type == "file" || value == defaultValue) return [];
    return () => element.setAttribute("value", value);
  }
  if (element instanceof HTMLTextAreaElement) {
    const {value} = element;
    return () => element.textContent = value.replace(/^\n/, "\n\n");  // A parser drops the first line break.
  }
  if (element instanceof HTMLSlotElement && element.assignedNodes().length) {
    // A filled slot hides its fallback. Text goes where it is shown; elements stay where selectors expect.
    const nodes = element.assignedNodes(), isText = nodes.every(node => node instanceof Text);
    return () => element.replaceChildren(...(isText ? nodes : []));
  }
  return [];
});
for (const write of writes) write();
const html = document.documentElement, shadowRoots = roots.slice(1);
const markup = shadowRoots.length
  ? html.cloneNode().outerHTML.replace(/<\/html>$/, "") + html.getHTML({shadowRoots}) + "</html>"
  : html?.outerHTML ?? "";
const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
return [location.href, (doctype + markup).toWellFormed()];
""")
"""The page's URL, and its markup with what the controls now hold and open shadow roots as templates."""

_BOXES = """
const page = document.scrollingElement ?? document.documentElement;
const boxes = [
  ...elements.filter(box =>
    box != page && box.clientHeight && box.scrollHeight > box.clientHeight + 1 &&
    !box.matches("select, textarea") && /auto|scroll/.test(getComputedStyle(box).overflowY)),
  page,
];
"""

HEIGHTS = _with_elements(_BOXES + "return boxes.map(box => box.scrollHeight);")
"""The height of each box that scrolls, and of the page."""

SCROLL = _with_elements(
    _BOXES
    + """
const heights = boxes.map(box => box.scrollHeight), frame = () => new Promise(requestAnimationFrame);
const firstHeights = globalThis.firstHeights ??= new WeakMap();
for (const box of boxes) {
  if (box != page) box.scrollIntoView({block: "end", behavior: "instant"});
  if (!firstHeights.has(box)) firstHeights.set(box, box.scrollHeight);
  const view = Math.min(box.clientHeight, innerHeight), end = box.scrollHeight - view;
  // Whatever asks for more has been pushed down by what the box has gained, so the search starts there.
  let top = Math.max(0, box.scrollHeight - firstHeights.get(box) - view);
  for (;;) {
    const deltaY = Math.max(view * 0.8, (end - top) / 100);
    const under = box == page ? document.elementFromPoint(innerWidth / 2, innerHeight / 2) ?? box : box;
    under.dispatchEvent(new WheelEvent("wheel", {deltaY, bubbles: true, composed: true}));
    box.scrollTo({top, behavior: "instant"});
    await frame();
    if (top >= end) break;
    top = Math.min(end, top + deltaY);
  }
  await frame();
}
return heights;
"""
)
"""Passes through each of those to its end, showing every part on the way. Gives `HEIGHTS` from before."""
