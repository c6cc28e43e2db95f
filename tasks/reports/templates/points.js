// The readers' map of points, with a headline, a link and a date for each.
"use strict";

(() => {
  const RELATIONS = { near: "near ", offset: "some way from ", between: "some way from ", in: "in " };
  const items = data.spots.map(([lat, lon, name, relation, km, id], i) => {
    const place = name && relation !== "coordinates" ? (RELATIONS[relation] ?? "") + name : degrees(lat, lon);
    const others = data.others.filter(([, values]) => values[i]).map(([column, values]) => `${column}: ${values[i]}`);
    return { lat, lon, km, id, place, others, key: `${lat} ${lon}`, headline: data.headline?.[i], link: data.link?.[i], date: data.date?.[i], days: data.days?.[i] };
  });
  if (data.days) items.sort((a, b) => ((a.days?.[0] ?? "") < (b.days?.[0] ?? "")) - ((a.days?.[0] ?? "") > (b.days?.[0] ?? "")));
  const live = (address) => /^https?:\/\/[^\s/]\S*$/i.test(address ?? "");
  let only = null, reveal;

  function label(points) {
    const held = points.flatMap((point) => point.items);
    return [points.length > 1 ? count(points.length, "place") : held[0].place, held.length > 1 ? count(held.length, "item") : held[0].headline];
  }

  function pickPoints(points) {
    only = { keys: new Set(points.map((point) => point.key)), label: label(points)[0] };
    update(false);
    if (points.length > 1) map.fit(points, 0, 0.5 * map.scale * map.spacing);
    else pick(points[0].items[0], false);
  }

  function pick(item, move) {
    const area = areaOf({ ...item, radius: item.km }, "right");
    Object.assign(map, { pins: [{ ...item, tone: "right", name: item.place.split(",")[0], label: [item.place, item.headline] }], areas: [{ ...area, doubt: !area.rings }] });
    if (move) map.fit(cornersOf(area), 0, 0.2);
    else map.show();
    reveal(item);
  }

  function render(item) {
    const title = item.headline || (live(item.link) ? item.link : item.place);
    const head = live(item.link) ? element("a", { href: item.link, target: "_blank", rel: "noopener noreferrer" }, title) : title;
    const where = element("button", { className: "link", title: "Show on the map" }, item.place);
    const facts = item.km && `within ${item.km < 1 ? `${Math.ceil(item.km * 20) * 50} m` : `${WHOLE.format(Math.ceil(item.km))} km`}`;
    const rest = joined(...item.others, !live(item.link) && item.link);
    const onclick = ({ target }) => target.closest("a") || pick(item, true);
    return element("li", { onclick }, title !== item.place && element("h3", { dir: "auto" }, head), element("small", {}, where, facts && ` · ${facts}`, item.date && " · ", item.date && element("time", {}, item.date)), rest && element("small", { dir: "auto" }, rest));
  }

  function update(move = true) {
    const query = folded(byId("search").value).trim(), [from, to] = ["from", "to"].map((id) => byId(id)?.value);
    const timely = ({ days }) => (!from && !to) || (days && (!from || days[1] >= from) && (!to || days[0] <= to));
    const mapped = items.filter((item) => timely(item) && (!query || (item.words ??= folded(joined(item.headline, item.place, item.date, ...item.others))).includes(query)));
    const listed = only ? mapped.filter((item) => only.keys.has(item.key)) : mapped;
    const points = [...grouped(mapped, (item) => item.key)].map(([key, items]) => ({ lat: items[0].lat, lon: items[0].lon, key, items, weight: items.length, tone: "right" }));
    Object.assign(map, { points: points.sort((a, b) => b.weight - a.weight), pins: [], areas: [] });
    if (move) map.fit(points);
    else map.show();
    reveal = listItems(listed, render);
    const undated = (from || to) && items.filter((item) => !item.days).length;
    byId("count").textContent = joined((listed.length < items.length ? `${WHOLE.format(listed.length)} of ` : "") + count(items.length, "item"), undated && `${WHOLE.format(undated)} with no date left out`);
    Object.assign(byId("only"), { hidden: !only, textContent: only ? `${only.label} ✕` : "" });
  }

  const map = new WorldMap(byId("map"), { label, pick: pickPoints, spacing: 32, counted: true, whole: alone });
  const unplaced = data.unplaced && element("span", {}, `${WHOLE.format(data.unplaced)} more had no place`);
  byId("key").append(element("span", {}, element("i", { className: "right" }), "a place, or how many items are near it"), element("span", {}, element("i", { className: "right ring" }), "the true spot is most likely within this"), unplaced || "");
  for (const input of document.querySelectorAll(".controls input")) input.oninput = () => ((only = null), update());
  byId("only").onclick = () => ((only = null), update());
  update();
})();
