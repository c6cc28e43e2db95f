// The buttons that lay a tile server's map over ours. Nothing is fetched until one is pressed.
"use strict";

class Tiles {
  static OSM = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
  static CREDIT = '© <a href="https://www.openstreetmap.org/copyright" target="_blank" rel="noopener">OpenStreetMap</a> contributors';
  showing = false;

  constructor(map) {
    this.map = map;
    const title = "Fetch tiles from openstreetmap.org, which then sees where you look";
    this.osm = element("button", { title, ariaPressed: "false", onclick: () => this.use(this.address === Tiles.OSM ? null : Tiles.OSM) }, "Street map");
    this.other = element("button", { title: "Fetch tiles from an address of your own", ariaPressed: "false", onclick: () => this.ask() }, "Other…");
    this.input = element("input", { required: true, placeholder: "https://…/{z}/{x}/{y}.png", ariaLabel: "Tile address", oninput: () => this.input.setCustomValidity("") });
    this.form = element("form", { hidden: true, onsubmit: (event) => (event.preventDefault(), this.submit()) }, this.input, element("button", {}, "Add"));
    this.note = element("p", { role: "status" });
    map.container.append(element("div", { className: "layers" }, this.osm, this.other, this.form, this.note));
  }

  ask() {
    if (this.other.ariaPressed === "true") return this.use(null);
    this.form.hidden = !this.form.hidden;
    this.input.focus();
  }

  submit() {
    const address = this.input.value.trim(), filled = address.replace(/\{(-?y|[xzsr])\}/g, "a");
    const complete = [/\{x\}/, /\{-?y\}/, /\{z\}/].every((part) => part.test(address));
    if (complete && /^https?:\/\/[^{}]+$/i.test(filled)) return this.use(address);
    this.input.setCustomValidity("Give an http or https address with {z}, {x} and {y} in it.");
    this.input.reportValidity();
  }

  use(address) {
    const own = Boolean(address) && address !== Tiles.OSM;
    this.layer?.remove();
    Object.assign(this, { address, showing: false });
    [this.osm.ariaPressed, this.other.ariaPressed, this.form.hidden, this.note.textContent] = [`${address === Tiles.OSM}`, `${own}`, true, ""];
    this.map.show();
    if (!address) return;
    // The page's own address may be private, so a server is told only its origin.
    const layer = (this.layer = L.tileLayer(address, { attribution: own ? "" : Tiles.CREDIT, referrerPolicy: "origin" }));
    layer.once("tileload", () => {
      [this.showing, this.note.textContent] = [this.address === address, ""];
      this.map.show();
    });
    layer.on("tileerror", () => this.showing || this.address !== address || (this.note.textContent = "The tiles could not be fetched."));
    layer.addTo(this.map.leaflet);
  }
}
