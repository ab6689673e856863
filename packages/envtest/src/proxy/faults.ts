/**
 * What goes wrong. Each applies to later requests that match. All but `refuse`, `timeout` and
 * `stall` also strike matching watches that are already open.
 */
export type Fault = (
  | {
      /** Answers with an error. The apiserver never sees the request. */
      readonly type: 'refuse';
      /** Such as 401, 403, 410, 429, 500 or 503. */
      readonly code: number;
      /** Sent as `Retry-After`. Default: 1 for a 429, and otherwise none. */
      readonly retryAfterSeconds?: number;
      /** Default: the apiserver's reason for that code. */
      readonly reason?: string;
      readonly message?: string;
    }
  | {
      /** Carries the request out, and then answers 504 as if it had timed out. */
      readonly type: 'timeout';
    }
  | {
      /** Keeps the request from the apiserver until undone, then sends it even if the client gave up. */
      readonly type: 'stall';
    }
  | {
      /**
       * Carries the request out but keeps the reply back until undone, so that a write's watch event
       * comes first. A watch stays open, and its events pile up and arrive later.
       */
      readonly type: 'hold';
    }
  | {
      /** Carries the request out, and then breaks the stream without a reply. */
      readonly type: 'cut';
    }
  | {
      /** Ends a watch with a 410 event, which calls for a new list. Any other request gets a 410. */
      readonly type: 'expire';
    }
  | {
      /** Ends the reply early, as if it were complete. A watch ends inside its next event. */
      readonly type: 'truncate';
      /** How much to let through. Default: half. */
      readonly bytes?: number;
    }
  | {
      /** Sends the reply in pieces that take no notice of events or characters. */
      readonly type: 'split';
      /** The size of each piece, or a function that chooses it. Default: 7. */
      readonly bytes?: number | (() => number);
    }
  | {
      /** Sends GOAWAY on the request's connection. Its requests finish, and it takes no more. */
      readonly type: 'goaway';
    }
  | {
      /**
       * Passes no byte either way on the request's connection, PINGs included, until undone. The
       * socket stays open. With `times: 1`, a client that connects again is served.
       */
      readonly type: 'silence';
    }
) & {
  /** Strikes only this many requests. Those it holds stay held until it is undone. Default: all. */
  readonly times?: number;
  /** Lets each request go after this long, for `stall`, `hold` and `silence`. Default: when undone. */
  readonly forMs?: number;
};

/** Call it to end a fault and let go of whatever it holds. */
export interface Undo {
  (): void;
  /** How many requests the fault has struck. Wait on this to know that it has happened. */
  readonly hits: number;
}
