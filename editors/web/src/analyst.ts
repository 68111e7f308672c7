import type { FromWorker, Request } from "./protocol";

/** A proof cannot be interrupted. If one about an older text runs for longer than this, its worker is replaced. */
const patienceMs = 500;

interface Job {
  request: Request;
  isWanted: () => boolean;
  settle: (answer: string | undefined) => void;
}

/** One worker, which gets one request at a time, and is replaced when it crashes or is stuck. */
export class Analyst {
  private worker: Worker | undefined;
  private readonly waiting: Job[] = [];
  private running: Job | undefined;
  private watchdog: number | undefined;

  constructor(
    private readonly core: WebAssembly.Module,
    private readonly onCrash: (reason: string) => void,
  ) {
    this.worker = this.spawn();
  }

  /** The answer as JSON, or `undefined` if it is no longer wanted or the worker crashed. */
  ask(request: Request, isWanted: () => boolean): Promise<string | undefined> {
    return new Promise((settle) => {
      this.waiting.push({ request, isWanted, settle });
      this.startNext();
    });
  }

  private startNext(): void {
    while (!this.running && this.waiting.length > 0) {
      const job = this.waiting.shift();
      if (!job?.isWanted()) {
        job?.settle(undefined);
        continue;
      }
      this.running = job;
      (this.worker ??= this.spawn()).postMessage(job.request);
      this.watchdog = window.setInterval(() => {
        if (!job.isWanted()) {
          this.replace();
        }
      }, patienceMs);
    }
  }

  private finish(answer: string | undefined): void {
    clearInterval(this.watchdog);
    this.running?.settle(this.running.isWanted() ? answer : undefined);
    this.running = undefined;
    this.startNext();
  }

  private replace(): void {
    this.worker?.terminate();
    this.worker = undefined;
    this.finish(undefined);
  }

  private spawn(): Worker {
    const worker = new Worker("worker.js", { type: "module" });
    const receive = (message: FromWorker): void => {
      if (worker !== this.worker) {
        return;
      }
      if ("answer" in message) {
        this.finish(message.answer);
      } else {
        // After a trap, the core's memory is in no state to go on.
        this.onCrash(message.crash);
        this.replace();
      }
    };
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      receive(data);
    };
    worker.onerror = (error) => {
      receive({ crash: error.message || "the worker could not be loaded" });
    };
    worker.postMessage(this.core);
    return worker;
  }
}
