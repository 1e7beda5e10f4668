/** The addon, which `../src/lib.rs` defines. All text here is JSON. */

import { createRequire } from "node:module";

import { CallwardError, fromJson } from "./errors.js";

export type NativeStore = { readonly kind: "store" };
export type NativeHost = { readonly kind: "host" };

export interface Responder {
  resolve(json: string): void;
  reject(message: string): void;
}

export interface Cancel {
  cancel(): void;
}

export type Post<T> = (name: "ask" | "run_tool" | "done" | "cancelled" | "failed", json: string, object: T) => void;

interface Executor {
  openStore(location: string | undefined, post: Post<NativeStore>): void;
  load(options: string, store: NativeStore, post: Post<NativeHost>): void;
  callStore(store: NativeStore, operation: string, request: string, post: Post<null>): void;
  call(host: NativeHost, operation: string, request: string, post: Post<null>): void;
  settle(host: NativeHost, event: string, asks: boolean, post: Post<Responder>): Cancel;
  guard(host: NativeHost, call: string, asks: boolean, post: Post<Responder>): Cancel;
  close(): void;
}

let started: Executor | undefined;

/** Returns the threads that this JavaScript thread's calls share. */
export function executor(): Executor {
  if (started === undefined) {
    const native: Executor = new (loadAddon().Executor)();
    // The calls that are still under way are cancelled, and the process waits for their records.
    process.once("exit", () => native.close());
    started = native;
  }
  return started;
}

function loadAddon(): { Executor: new () => Executor } {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url)(`../native/${platform}.node`);
  } catch (cause) {
    throw new CallwardError(`This package has no addon that loads on ${platform}. Build it on such a machine.`, {
      cause,
    });
  }
}

/** Starts an operation that posts one message, and returns that message's JSON and object. */
export function once<T>(start: (post: Post<T>) => void): Promise<{ json: string; object: T }> {
  return new Promise((resolve, reject) => {
    start((name, json, object) => (name === "done" ? resolve({ json, object }) : reject(fromJson(json))));
  });
}
