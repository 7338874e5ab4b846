package dev.txcache.failover.internal.json;

/** A result that is stored and returned as it is. The text must be ASCII. */
public record RawJson(String text) {}
