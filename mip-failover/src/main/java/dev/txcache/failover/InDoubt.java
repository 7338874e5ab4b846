package dev.txcache.failover;

import java.time.Duration;
import java.util.List;

/**
 * A request that has an instance prepared somewhere, and so holds locks there.
 *
 * @param sites all that it uses
 * @param preparedAt those that have an instance of it prepared
 * @param age of the oldest of these
 */
public record InDoubt(String id, List<String> sites, List<String> preparedAt, Duration age) {}
