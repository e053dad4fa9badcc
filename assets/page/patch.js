// A refresh changes the elements that are there, and replaces none that it can keep. Focus, selection and
// scrolling belong to elements, so the browser keeps them.

/** Tells a node from its siblings: by its `data-key` if it has one, and else by its place among its like. */
function keyed(nodes) {
  const seen = new Map();
  return [...nodes].map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ''}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  });
}

function patch(node, next) {
  if (node.isEqualNode(next)) return node;
  if (node instanceof Text) return Object.assign(node, { data: next.data });
  for (const name of node.getAttributeNames()) if (!next.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of next.attributes) {
    if (name === 'style') node.style.cssText = value;
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, next.childNodes);
  return node;
}

function patchChildren(parent, children) {
  const old = new Map(keyed(parent.childNodes));
  const wanted = new Set(
    keyed(children).map(([key, next]) => (old.has(key) ? patch(old.get(key), next) : next)),
  );
  for (const node of old.values()) if (!wanted.has(node)) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    // An element that is moved loses the focus, so its siblings are moved around it.
    if (node === place || node.contains(document.activeElement)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

const topOf = (element) => element.getBoundingClientRect().top;

/**
 * Returns what scrolls `box` so that the first of its `parts` that is in view, and stays, is where it is now.
 * Chromium's own scroll anchoring overshoots when a list and the page around it both change.
 */
function anchor(box, parts) {
  if (box.scrollTop === 0) return () => {};
  const edge = () => (box === document.documentElement ? 0 : topOf(box));
  const places = [...box.querySelectorAll(parts)]
    .filter((part) => part.getBoundingClientRect().bottom > edge())
    .map((part) => [part, topOf(part) - edge()]);
  return () => {
    const [part, place] = places.find(([each]) => each.checkVisibility()) ?? [];
    const moved = part ? topOf(part) - edge() - place : 0;
    if (Math.abs(moved) >= 1) box.scrollBy(0, moved);
  };
}

/** Gives an element these children. If the one with the focus is gone, the focus stays in its list. */
export function update(element, children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : undefined;
  const list = focused?.closest('.scroll');
  const anchors = [
    ...Array.from(element.querySelectorAll('.scroll, .nodes'), (box) => anchor(box, 'tbody tr, .node')),
    anchor(document.documentElement, 'section:not(#nodes), #nodes .heading, .node'),
  ];
  patchChildren(element, children);
  for (const restore of anchors) restore();
  if (!focused || focused.isConnected) return;
  element.tabIndex = -1;
  (list?.isConnected ? list : element).focus({ preventScroll: true });
}
