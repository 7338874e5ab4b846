package dev.txcache.harness.chaos;

/** What happens while a fault lasts. */
interface Action {
  void run() throws Exception;
}
