package dev.txcache.failover;

import java.time.Duration;
import java.util.List;

/** A request that has an instance prepared somewhere, and so holds locks there. Immutable. */
public final class InDoubt {
  private final String id;
  private final List<String> sites;
  private final List<String> preparedAt;
  private final Duration age;

  InDoubt(String id, List<String> sites, List<String> preparedAt, Duration age) {
    this.id = id;
    this.sites = List.copyOf(sites);
    this.preparedAt = preparedAt;
    this.age = age;
  }

  public String id() {
    return id;
  }

  /** Returns all the sites that the request uses. */
  public List<String> sites() {
    return sites;
  }

  /** Returns the sites that have a prepared instance of the request. */
  public List<String> preparedAt() {
    return preparedAt;
  }

  /** Returns how long its oldest instance has been prepared. */
  public Duration age() {
    return age;
  }

  @Override
  public String toString() {
    return "request '" + id + "', prepared at " + preparedAt + " of " + sites + " for " + age;
  }
}
