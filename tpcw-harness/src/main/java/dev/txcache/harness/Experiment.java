package dev.txcache.harness;

import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The names that {@code bench} takes, with the options that each takes besides the common ones. */
enum Experiment {
  TPCW("--clients --database --http --mix --rate"),
  WIPS("--browsers --clients --database --http --mix"),
  RUBIS("--clients --database --http --rate"),
  CACHE_SIZE("--clients --http --rate"),
  STALENESS("--clients --database --rate"),
  CONSISTENCY("--clients --database --http"),
  CONTENTS("--clients --database --http --rate"),
  DB_OVERHEAD("--clients"),
  HOT("--clients"),
  HYBRID("--clients --database --rate"),
  TUPLE_HEADER(""),
  FAILOVER("--clients"),
  HIT(""),
  OVERHEAD(""),
  TRANSFER(""),
  SERVER(""),
  JMH(""),
  CHAOS("--faults"),
  SOAK("--clients --rate"),
  ALL("");

  /** For the help. */
  static final class Names implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Stream.of(values()).map(Experiment::toString).iterator();
    }
  }

  private final String options;

  Experiment(String options) {
    this.options = options;
  }

  static Experiment named(String name) {
    return Stream.of(values())
        .filter(each -> each.toString().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "There is no benchmark '"
                        + name
                        + "'. Choose from "
                        + String.join(", ", new Names())
                        + "."));
  }

  /** Those that are not are of TxCache's own making, and take long enough by themselves. */
  boolean isInAll() {
    return compareTo(JMH) < 0;
  }

  boolean takes(String option) {
    return List.of(("--out --quick --seed --smoke " + options).split(" ", -1)).contains(option);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
