// The review page's link to `topolocate review`, which saves each change and resolves the texts again.
"use strict";

class ServerStore {
  pending = [];
  queue = Promise.resolve();
  problem = "";

  /** `take(reply)` is given the answers that have changed. */
  constructor(rows, version, take) {
    Object.assign(this, { rows, version, take });
    onbeforeunload = () => this.pending.length > 0 || undefined;
  }

  async ask(path, request) {
    const reply = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) }).catch(() => {
      throw new Error("`topolocate review` is not running.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }

  /** Another tab, or an editor, may have changed the file meanwhile. */
  watch(changed) {
    this.changed = changed;
    addEventListener("focus", () => this.write([]));
  }

  read = () => [...this.rows, ...this.pending.flat()];

  write(changes) {
    this.pending.push(changes);
    this.queue = this.queue.then(async () => {
      const before = `${this.version} ${this.problem}`;
      try {
        const reply = await this.ask("corrections", { changes, since: this.version });
        Object.assign(this, { rows: reply.corrections, version: reply.version });
        if (changes.length || !this.problem.startsWith("Not saved")) this.problem = "";
        this.take(reply);
      } catch ({ message }) {
        if (changes.length || !this.problem) this.problem = changes.length ? `Not saved: ${message}` : message;
      }
      this.pending.shift();
      if (changes.length || before !== `${this.version} ${this.problem}`) this.changed();
    });
  }
}
