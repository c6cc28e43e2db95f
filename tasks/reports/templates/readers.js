// What both maps for readers need. They use neither history nor storage, which an iframe may lack.
"use strict";

const data = embedded("data");
/** In an iframe the wheel scrolls the story around the map. */
const alone = window === top;

/** Show a long list a part at a time. Gives a function that brings an item into sight. */
function listItems(items, render) {
  const list = byId("items"), more = () => {
    list.append(...items.slice(list.children.length, list.children.length + 50).map(render));
    byId("more").hidden = list.children.length === items.length;
  };
  list.replaceChildren();
  byId("pane").scrollTop = 0;
  byId("more").onclick = more;
  more();
  return (item) => {
    const at = items.indexOf(item);
    while (list.children.length <= at) more();
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (at < 0) return;
    list.children[at].ariaCurrent = "true";
    const [edge, box] = [byId("pane"), list.children[at]].map((part) => part.getBoundingClientRect());
    byId("pane").scrollTop += Math.min(box.top - edge.top, Math.max(box.bottom - edge.bottom, 0));
  };
}
