package dev.txcache.internal.store;

/** Why a lookup found nothing. */
public enum Miss {
  /** The key has not been stored before. */
  COMPULSORY,
  /** Every version is too old for the transaction's freshness mode. */
  STALENESS,
  /** The key was evicted to make room. */
  CAPACITY,
  /** A version is fresh enough, but not valid at the pins that the transaction is limited to. */
  CONSISTENCY
}
